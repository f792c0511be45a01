/* Writes a night into the folder of nightly reports, and brings the index up to date. */
#ifndef REPORTER_NIGHTLY_PUBLISH_H
#define REPORTER_NIGHTLY_PUBLISH_H

#include "reporter/metrics/results.h"
#include "reporter/nightly/night.h"

struct publish_options {
    const char *folder;
    uint64_t kept_nights; /* 0 keeps all */
    bool overwrite;       /* even a fuller night */
    bool splits_by_service;
    struct metrics_options metrics; /* with no `event_dir`, the night has no metrics */
};

/* Starts zeroed. */
struct publish_outcome {
    struct buffer summary;
    struct gaps service_matches; /* a line for each service whose gate failed */
};

/*
 * Takes a night with only the caller's fields, and leaves it with its findings, changes and trends.
 * Release the night and the outcome even after a failure.
 */
MUST_CHECK bool publish_night(struct night *night, const struct publish_options *options,
                              struct publish_outcome *outcome, struct error *error);
void publish_outcome_release(struct publish_outcome *outcome);

#endif
