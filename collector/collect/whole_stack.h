/* A sample's whole call stack, recorded or unwound, as frame rows with the addresses that perf
 * shows. */
#ifndef COLLECTOR_COLLECT_WHOLE_STACK_H
#define COLLECTOR_COLLECT_WHOLE_STACK_H

#include "collector/collect/worker.h"

/* Gives the innermost frame, or 0 if there is none. The worker's last lookup of code does not
 * survive this. */
MUST_CHECK bool whole_stack_add(struct worker *worker, const struct sample *sample, space_id space,
                                row_id *frame, struct error *error);

#endif
