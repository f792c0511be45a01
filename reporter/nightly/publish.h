/* Writes a night into the folder of nightly reports, and brings the index up to date. */
#ifndef REPORTER_NIGHTLY_PUBLISH_H
#define REPORTER_NIGHTLY_PUBLISH_H

#include "reporter/metrics/results.h"
#include "reporter/nightly/night.h"

struct publish_options {
    const char *folder;
    uint64_t kept_nights;           /* 0 keeps all */
    bool overwrite;                 /* even a fuller night */
    struct metrics_options metrics; /* with no `event_dir`, the night has no metrics */
};

/*
 * Takes a night that has not looked back yet, and leaves it with its changes and trends. Appends
 * the night's summary. Release the night even after a failure.
 */
MUST_CHECK bool publish_night(struct night *night, const struct publish_options *options,
                              struct buffer *summary, struct error *error);

#endif
