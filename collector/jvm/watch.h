/*
 * Captures the JVMs that run while perf records, on a thread that starts with the first of them.
 * docs/java.md gives the method and the limits. No JVM is stopped, signalled or written to.
 */
#ifndef COLLECTOR_JVM_WATCH_H
#define COLLECTOR_JVM_WATCH_H

#include "collector/record/map_watch.h"

/* The processes that perf records, and no others, are read. All borrowed. */
struct jvm_watch_request {
    const char *recording_path;
    bool whole_system;
    const char *pids; /* such as "12,34", with their descendants; if NULL, our own descendants */
};

struct jvm_watch;

/* Before perf is started. NULL when memory runs out. */
struct jvm_watch *jvm_watch_new(const struct jvm_watch_request *request);
void jvm_watch_free_at(struct jvm_watch **watch); /* accepts NULL in it */

/* Starts to capture the process if the map is of libjvm.so. False when memory runs out. */
MUST_CHECK bool jvm_watch_add_map(struct jvm_watch *watch, const struct watched_map *map);

/*
 * Once perf has ended: appends what was captured to its recording. `problem` gets an empty message,
 * or why some JVM could not be read or kept. The recording stays whole either way.
 */
void jvm_watch_finish(struct jvm_watch *watch, uint64_t room_bytes, struct error *problem);

#endif
