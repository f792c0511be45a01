/* Call stacks for other tools. The filters of the options apply; their keys and limits do not. */
#ifndef REPORTER_HISTS_EXPORT_H
#define REPORTER_HISTS_EXPORT_H

#include "reporter/hists/report_context.h"
#include "reporter/hists/stack.h"

/* Opens a context, and fails if it has nothing to export. Release it either way. */
MUST_CHECK bool export_open(struct report_context *context, const struct profile *profile,
                            const struct hists_options *options, struct error *error);

/* False if the filters leave the samples out. A sample with no stack gets one of a single frame. */
bool export_stack_of(const struct report_context *context, const struct hist_row *hist,
                     struct stack *stack);

/* Appends the function's name, or for unresolved code its object's, in brackets. */
void export_append_frame_name(struct buffer *out, const struct profile *profile, row_id function);

/*
 * "comm;outermost;...;innermost cost" on a line for each stack, sorted, as flame graph tools read.
 * The format has one figure, so this takes the context's first event.
 */
MUST_CHECK bool export_folded(const struct report_context *context, struct buffer *out,
                              struct error *error);

/* pprof's gzipped profile.proto, with a count and a cost for each event. */
MUST_CHECK bool export_pprof(const struct report_context *context, struct buffer *out,
                             struct error *error);

#endif
