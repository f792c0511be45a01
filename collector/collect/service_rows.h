/*
 * The rows that say whose CPU time a recording holds, and how much of it each line took. A sample's
 * service is the recording's `service` label, or else its program.
 */
#ifndef COLLECTOR_COLLECT_SERVICE_ROWS_H
#define COLLECTOR_COLLECT_SERVICE_ROWS_H

#include "collector/collect/activity.h"
#include "collector/collect/worker.h"

/* Takes the finished activity of the whole recording. */
MUST_CHECK bool service_rows_add_processes(struct worker *worker, const struct activity *activity,
                                           struct error *error);

/* Some of the contention on one line, in one address space. */
struct service_cost {
    row_id line;
    space_id space;
    uint64_t sampler;
    bool is_atomic; /* only stalls say */
    struct wide_sum cost;
};

MUST_CHECK bool service_rows_add_cost(struct worker *worker, enum line_span span,
                                      const struct service_cost *cost, struct error *error);

/* Works out what needs all of a recording's lines. Call it once its workers' parts are merged. */
MUST_CHECK bool service_rows_finish(struct profile *profile, struct error *error);

#endif
