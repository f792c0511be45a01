/*
 * The views of a profile's hists: perf report and perf mem report.
 *
 * A report is laid out from the options (report_layout.h), each group of events (event_groups.h) is
 * tallied into a sorted tree (tally.h), and the tree becomes a table (hist_table.h). The profile is
 * finished, has what hists_needs asked for, and outlives the document.
 */
#ifndef REPORTER_HISTS_HISTS_H
#define REPORTER_HISTS_HISTS_H

#include "common/profile/narrow_hists.h"
#include "reporter/hists/options.h"
#include "reporter/model/document.h"

/*
 * Refuses wrong options, and adds to `needs` what these ones read. `savings` may be NULL; it gets
 * what hists_add_report can do without.
 */
MUST_CHECK bool hists_needs(const struct hists_options *options, struct profile_needs *needs,
                            struct hist_savings *savings, struct error *error);

/* Whether any event has data sources. Without them, memory mode fails. */
bool hists_have_memory_data(const struct profile *profile);

/* Appends the list "tables": one for each event or group. */
MUST_CHECK bool hists_add_report(struct document *document, struct section *parent,
                                 const struct profile *profile, const struct hists_options *options,
                                 struct error *error);

#endif
