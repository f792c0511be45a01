/* One recording's counts and constants, as the operands of its model's metrics. */
#ifndef REPORTER_METRICS_HOST_COUNTS_H
#define REPORTER_METRICS_HOST_COUNTS_H

#include "common/metrics/catalog.h"
#include "common/profile/profile.h"

/* An event's count in one group, over all of its boxes. */
struct event_copy {
    size_t event;
    uint64_t group;
    double value; /* in the hardware's unit; NAN if any reading had none */
    double enabled_ns;
    double running_ns;
    size_t named_boxes;
    bool lacks_boxes;
    const char *odd_unit; /* one that cannot be turned back into a count, or NULL */
};

/* Set the first three, which are borrowed, and zero the rest. It can be loaded again and again. */
struct host_counts {
    const struct profile *profile;
    struct catalog *catalog;
    const string_list *default_constants; /* NAME=VALUE */
    row_id recording;
    ARRAY_OF(struct event_copy) copies; /* by event, then group */
    size_t tsc;
    bool is_user_only; /* perf was not allowed to count in the kernel */
};

/* How well the counts that were chosen fit together. */
struct count_quality {
    bool is_split;      /* on some PMU, they come from several groups that took turns */
    double least_share; /* of the time that any of them ran, from 0 to 1 */
};

MUST_CHECK bool host_counts_load(struct host_counts *counts, row_id recording, struct error *error);

/* Sets values[i] for each operand, or NAN. Prefers the copies of the group that has most of them.
 */
struct count_quality host_counts_operands(const struct host_counts *counts,
                                          const struct metric *metric, double *values);

/* Appends why the operand has no value. */
void host_counts_explain(const struct host_counts *counts, const struct operand *operand,
                         struct buffer *out);

void host_counts_release(struct host_counts *counts);

#endif
