/* What the recordings are, rather than what they found: --stats and --header. */
#ifndef REPORTER_HISTS_STATS_H
#define REPORTER_HISTS_STATS_H

#include "common/profile/profile.h"
#include "reporter/model/document.h"

/* Needs TABLE_TALLIES. Events with no samples are left out unless `keep_empty`. */
void stats_add_records(struct document *document, struct section *parent,
                       const struct profile *profile, bool keep_empty);

/* Each recording's host, kernel, CPU and times. */
void stats_add_headers(struct document *document, struct section *parent,
                       const struct profile *profile);

#endif
