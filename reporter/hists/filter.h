/* Which samples a report takes. */
#ifndef REPORTER_HISTS_FILTER_H
#define REPORTER_HISTS_FILTER_H

#include "common/profile/profile.h"
#include "common/util/number_ranges.h"
#include "reporter/hists/options.h"

/* Starts zeroed, and borrows the options. */
struct hist_filter {
    const struct hists_filters *options;
    number_ranges cpus;
    number_ranges pids;
    number_ranges tids;
    number_ranges sockets;
    unsigned operations; /* 0: all */
};

MUST_CHECK bool hist_filter_parse(const struct hists_filters *options, struct hist_filter *filter,
                                  struct error *error);
void hist_filter_release(struct hist_filter *filter);

uint64_t hist_filter_dimensions(const struct hist_filter *filter);

/* Fails, naming the option and the --keep, if the profile lacks one of those. */
MUST_CHECK bool hist_filter_check(const struct hist_filter *filter, const struct profile *profile,
                                  struct error *error);

/* `what` is the key or option that needs them. */
MUST_CHECK bool hist_filter_require_dimensions(const struct profile *profile, uint64_t dimensions,
                                               const char *what, struct error *error);

bool hist_filter_takes_event(const struct hist_filter *filter, const char *name);

bool hist_filter_discards(const struct hist_filter *filter, const struct profile *profile,
                          const struct hist_row *hist);

bool hist_filter_hides(const struct hist_filter *filter, const struct profile *profile,
                       const struct hist_row *hist);

#endif
