/* Where the timer samples fell that may have waited for memory, at an address that is unknown. */
#ifndef COLLECTOR_COLLECT_MISSED_CODE_H
#define COLLECTOR_COLLECT_MISSED_CODE_H

#include "collector/collect/worker.h"
#include "collector/stalls/stall.h"

/* False if the sample is usable, or its thread was not waiting for memory that others can reach. */
bool missed_code_counts(enum stall_obstacle obstacle);

/* An empty tally, for one worker. */
struct row_set missed_code_tally(void);

/* Counts a sample of the code with this index among the worker's. */
MUST_CHECK bool missed_code_add(struct row_set *tally, uint32_t code_index,
                                enum stall_obstacle obstacle, string_id service,
                                struct error *error);

/* Adds the tally to the worker's profile, by function. */
MUST_CHECK bool missed_code_add_rows(const struct row_set *tally, struct worker *worker,
                                     struct error *error);

#endif
