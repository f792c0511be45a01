/*
 * Finds what names the recorded processes' services while their pods and containers are still
 * there, and keeps that with the recording. services/service_names.h lists the facts.
 */
#ifndef COLLECTOR_RECORD_SERVICE_WATCH_H
#define COLLECTOR_RECORD_SERVICE_WATCH_H

#include "collector/record/map_watch.h"
#include "collector/record/record.h"
#include "collector/services/service_names.h"

struct service_watch {
    const struct record_plan *plan; /* borrowed */
    struct service_names names;
    struct row_set processes;
    pid_t latest_pid;
    uint64_t latest_read_ns; /* by the wall clock */
};

struct service_watch service_watch_empty(const struct record_plan *plan);
void service_watch_release(struct service_watch *watch);

/* A runtime puts a process in its cgroup before the exec, so a map is the time to look. */
MUST_CHECK bool service_watch_add_map(struct service_watch *watch, const struct watched_map *map,
                                      struct error *error);

/* Once perf has ended. The recording is whole even if this fails. */
MUST_CHECK bool service_watch_finish(struct service_watch *watch, struct error *error);

#endif
