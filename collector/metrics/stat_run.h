/* Runs perf stat on a plan. */
#ifndef COLLECTOR_METRICS_STAT_RUN_H
#define COLLECTOR_METRICS_STAT_RUN_H

#include "collector/metrics/counter_plan.h"

/* All borrowed. */
struct stat_run_options {
    const char *perf;     /* NULL: $HITMAP_PERF, or perf on the PATH */
    string_list command;  /* may be empty */
    uint64_t duration_ns; /* 0: until the command ends */
    bool all_cpus;        /* else the command alone */
};

/*
 * Appends what perf writes to `output`. perf's messages and the command's output pass through.
 * Counting ends early, and the counts are kept, once `stop_descriptor` is readable; it may be -1.
 * `exit_status` is perf's, which is the command's if it got that far, or 0 if it was stopped.
 */
MUST_CHECK bool stat_run(const struct counter_plan *plan, const struct stat_run_options *options,
                         int stop_descriptor, struct buffer *output, int *exit_status,
                         struct error *error);

#endif
