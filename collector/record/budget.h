/* How perf is set up so that a recording keeps to a limit on its size, on any number of CPUs. */
#ifndef COLLECTOR_RECORD_BUDGET_H
#define COLLECTOR_RECORD_BUDGET_H

#include "collector/record/record.h"

/* The size at which perf is stopped, or 0. What its buffers hold comes on top. */
uint64_t budget_stop_bytes(const struct record_plan *plan);

/* The size of each CPU's buffer, for a request that has a limit. */
uint64_t budget_buffer_pages(const struct record_plan *plan);

/* By how much to lower the usual rate, so that a busy host is recorded for longer. At least 1. */
double budget_slowdown(const struct record_plan *plan, uint64_t usual_frequency_hz);

/* Whether the recording has reached the size at which perf is stopped. */
bool budget_is_spent(const struct record_plan *plan);

/* How much may be added to it once perf has ended. */
uint64_t budget_room_left(const struct record_plan *plan);

#endif
