/* Runs a counter plan here, for the file that `metrics record` saves. */
#ifndef COLLECTOR_METRICS_STAT_CAPTURE_H
#define COLLECTOR_METRICS_STAT_CAPTURE_H

#include "collector/metrics/planning.h"
#include "collector/metrics/stat_run.h"
#include "common/profile/profile.h"

/* Starts zeroed, and owns all of it. */
struct stat_capture {
    struct buffer text;      /* this machine's facts, then perf stat's output */
    struct profile *profile; /* the text, read back */
    int status;              /* of perf */
    size_t count;
    size_t uncounted;
    const char *first_uncounted; /* its event, or NULL */
    bool has_duration;
};

/* Fails if nothing was counted. `stop_descriptor` is as for stat_run. Release it in any case. */
MUST_CHECK bool stat_capture_run(const struct planning *planning,
                                 const struct stat_run_options *options, int stop_descriptor,
                                 struct stat_capture *capture, struct error *error);
void stat_capture_release(struct stat_capture *capture);

#endif
