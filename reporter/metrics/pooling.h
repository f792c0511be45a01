/* Evaluates the chosen metrics of one model, per host and pooled. results.h has the rules. */
#ifndef REPORTER_METRICS_POOLING_H
#define REPORTER_METRICS_POOLING_H

#include "reporter/metrics/results.h"

struct counted_recording {
    row_id id;
    const char *model;
    const char *host;
    bool is_model_assumed;
};

/*
 * `model` has its catalog, choices and recording count; `recordings` are that many, sorted by host.
 * What is added to it goes into `memory`.
 */
MUST_CHECK bool pooling_evaluate_model(const struct profile *profile, const string_list *constants,
                                       const struct counted_recording *recordings,
                                       struct model_results *model, struct arena *memory,
                                       struct error *error);

#endif
