/* What the parts of one report share: the options, understood and checked against a profile. */
#ifndef REPORTER_HISTS_REPORT_CONTEXT_H
#define REPORTER_HISTS_REPORT_CONTEXT_H

#include "reporter/hists/call_graph_style.h"
#include "reporter/hists/event_groups.h"
#include "reporter/hists/report_layout.h"

/* Starts zeroed. Borrows the profile and the options. */
struct report_context {
    const struct profile *profile;
    const struct hists_options *options;
    enum format format;
    struct report_layout layout;
    struct hist_filter filter;
    struct call_graph_style graph; /* of kind GRAPH_NONE where there are no stacks */
    struct event_groups events;
    /* For each field that is a property of the recording, its value by recording id. */
    string_id *origins[MOST_FIELDS];
    bool stacks_dropped; /* the recordings had call stacks, and a profile did not keep them */
};

/* Release it even after a failure. */
MUST_CHECK bool report_context_open(struct report_context *context, const struct profile *profile,
                                    const struct hists_options *options, struct error *error);
void report_context_release(struct report_context *context);

/* The union of the recordings' flags. */
uint64_t report_context_recording_flags(const struct profile *profile);

uint128 hists_cost_of(const struct hists_options *options, const struct hist_row *hist);

#endif
