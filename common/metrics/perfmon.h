/* Intel's perfmon JSON, read into a catalog: first its event files, then its metrics. */
#ifndef COMMON_METRICS_PERFMON_H
#define COMMON_METRICS_PERFMON_H

#include "common/metrics/catalog.h"

/* Adds a core or uncore file. Without SMT, some models give each thread more counters. */
MUST_CHECK bool perfmon_add_events(struct catalog *catalog, const char *path, bool smt_off,
                                   struct error *error);

/* Adds the topdown events, which no file lists, and sorts. */
MUST_CHECK bool perfmon_finish_events(struct catalog *catalog, struct error *error);

/* `latencies_path` names the file of typical retire latencies, or is NULL. */
MUST_CHECK bool perfmon_add_metrics(struct catalog *catalog, const char *path,
                                    const char *latencies_path, struct error *error);

#endif
