/* Each service's part of a recording's totals, counted by one worker during the scan. */
#ifndef COLLECTOR_COLLECT_SERVICE_TOTALS_H
#define COLLECTOR_COLLECT_SERVICE_TOTALS_H

#include "collector/collect/activity.h"
#include "collector/collect/worker.h"
#include "collector/stalls/stall.h"

/* What the scan made of a sample. */
struct sample_outcome {
    const struct mapped_object *object; /* that holds its code, or NULL */
    space_id space;
    uint32_t service;
    enum stall_obstacle obstacle;
    bool has_symbol;
    bool has_no_map;
    bool is_usable;
    bool is_contended;
};

struct row_set service_totals_empty(const struct worker *worker);

MUST_CHECK bool service_totals_add(struct row_set *totals, const struct sample_batch *batch,
                                   const struct sample_outcome *outcomes, struct error *error);

/* Takes the finished activity of the whole recording, and the rows of code_add_binaries. */
MUST_CHECK bool service_totals_add_rows(const struct row_set *totals, struct worker *worker,
                                        const struct activity *activity, const row_id *binaries,
                                        struct error *error);

/* Call it once the workers' profiles are merged. */
MUST_CHECK bool service_totals_finish(struct profile *profile, struct error *error);

#endif
