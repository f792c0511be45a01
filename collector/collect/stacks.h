/* Call stacks, from perf's lists of addresses and context markers to frame rows. */
#ifndef COLLECTOR_COLLECT_STACKS_H
#define COLLECTOR_COLLECT_STACKS_H

#include "collector/collect/worker.h"

enum {
    STACK_DEPTH_LIMIT = 1024, /* outer frames beyond this are left out */
    NEAREST_CALLERS = 4,
};

/* The callers that an access keeps, nearest first. An address of 0 ends them. */
struct callers {
    uint64_t addresses[NEAREST_CALLERS];
    uint64_t modes; /* a byte for each */
};

struct callers stacks_nearest_callers(const struct sample *sample);

/* Both give the innermost frame, or 0 if there is none. */
MUST_CHECK bool stacks_add_callers(struct worker *worker, const struct callers *callers,
                                   space_id space, uint64_t time_ns, row_id *frame,
                                   struct error *error);
MUST_CHECK bool stacks_add_sample(struct worker *worker, const struct sample *sample,
                                  space_id space, row_id *frame, struct error *error);

#endif
