/* A sample's whole call stack, recorded or unwound, as frame rows with the addresses that perf
 * shows. */
#ifndef COLLECTOR_COLLECT_WHOLE_STACK_H
#define COLLECTOR_COLLECT_WHOLE_STACK_H

#include "collector/collect/worker.h"

/* Gives each sample's innermost frame, or 0. The worker's last lookup of code does not survive. */
MUST_CHECK bool whole_stack_add_batch(struct worker *worker, const struct sample_batch *batch,
                                      row_id *frames, struct error *error);

#endif
