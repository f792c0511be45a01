/*
 * Tells of the files that processes map as code, while those processes still run: what /proc
 * lists at the start, and then each new map as the kernel announces it. Where the kernel will not
 * announce them, /proc is read every second instead. Nothing is sampled.
 */
#ifndef COLLECTOR_RECORD_MAP_WATCH_H
#define COLLECTOR_RECORD_MAP_WATCH_H

#include <sys/types.h>

#include "common/util/array.h"

struct watched_map {
    pid_t pid;
    pid_t tid;
    uint64_t start;
    uint64_t end;
    uint64_t device; /* major << 32 | minor; these three are as perf records them */
    uint64_t inode;
    uint64_t inode_generation;
    uint64_t mapped_at_ns; /* by the wall clock; 0 if it was found in /proc */
    const char *path;
};

/* Returns false when memory runs out. The map is borrowed for the call. */
typedef bool map_watch_visitor(void *context, const struct watched_map *map);

struct map_ring {
    int descriptor;
    struct perf_event_mmap_page *header; /* its data follows */
};

struct map_watch {
    int descriptor; /* readable when there is something to read; may be -1 */
    ARRAY_OF(struct map_ring) rings;
    const char *pids;      /* borrowed */
    uint64_t next_scan_ns; /* of /proc, by the monotonic clock */
    bool missed_some;      /* a short-lived process may have gone unseen */
};

enum map_watch_scope {
    MAP_WATCH_CHILDREN, /* processes that we start from now on */
    MAP_WATCH_ALL,
};

/*
 * `pids`, such as "12,34", limits what is read from /proc, and may be NULL. Fails only when memory
 * runs out. Release the watch either way.
 */
MUST_CHECK bool map_watch_start(struct map_watch *watch, enum map_watch_scope scope,
                                const char *pids);

/* Visits what is new, and perhaps some maps again. Does not wait. False if a visit was. */
MUST_CHECK bool map_watch_read(struct map_watch *watch, map_watch_visitor *visit, void *context);

void map_watch_release(struct map_watch *watch);

#endif
