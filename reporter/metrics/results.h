/*
 * Metrics evaluated over a fleet: for each host with its own model and constants, and pooled for
 * each model.
 *
 * A pooled value is the formula over summed counts and summed durations, as if one machine had run
 * the recordings back to back. Only recordings that have all that the formula needs are summed, and
 * they must agree on the constants that it reads. A host's own recordings are pooled the same way.
 */
#ifndef REPORTER_METRICS_RESULTS_H
#define REPORTER_METRICS_RESULTS_H

#include "common/metrics/metric_list.h"
#include "common/profile/gaps.h"
#include "common/profile/profile.h"

/* What the profile must have. */
#define METRICS_TABLES (TABLE_BIT(TABLE_COUNTS) | TABLE_BIT(TABLE_FACTS))

/* All borrowed. Only `event_dir` is required. */
struct metrics_options {
    const char *event_dir;
    const char *cpu_model; /* for recordings whose own model is unknown, or not in the event data */
    string_list lists;     /* as -M takes them; none: every metric that has a value */
    string_list constants; /* NAME=VALUE, for recordings that do not state them */
};

/* Values are NAN where there is none, and are in the metric's unit. */
struct metric_result {
    enum metric_choice choice;
    double *by_host; /* NULL if the metric was not evaluated */
    double pooled;
    const char *problem;   /* why a host or the pool has no value, or NULL */
    bool is_split;         /* on some host, its counts come from groups that took turns */
    double least_share;    /* of the time that any of its counts ran, from 0 to 1 */
    double over_threshold; /* of the pooled value: 1, 0 or NAN */
    size_t hosts_over_threshold;
};

struct model_results {
    struct catalog *catalog;
    string_list hosts; /* sorted; the text is the profile's */
    size_t recording_count;
    size_t assumed_count;   /* recordings that do not say their model, with no option that does */
    size_t user_only_count; /* recordings that could not count in the kernel */
    struct metric_result *metrics; /* one for each of the catalog's */
};

/* Starts zeroed, and owns all but the hosts' names. */
struct metrics_results {
    ARRAY_OF(struct model_results) models; /* by name; none if the profile has no counts */
    struct arena memory;
};

/* Hosts whose model has no event data are added to `gaps`, unless all are such: that is an error.
 */
MUST_CHECK bool metrics_evaluate(const struct profile *profile,
                                 const struct metrics_options *options, struct gaps *gaps,
                                 struct metrics_results *results, struct error *error);

void metrics_results_release(struct metrics_results *results);

#endif
