/* The coverage, as every report opens with it. The document borrows from it and from the gaps. */
#ifndef REPORTER_COVERAGE_VIEW_H
#define REPORTER_COVERAGE_VIEW_H

#include "common/profile/gaps.h"
#include "reporter/coverage/coverage.h"
#include "reporter/model/document.h"

/*
 * Adds the keys that every JSON report has: schema, recordings, hosts, samples, missing, and also
 * lost_samples, simulated and notes. People see none of it. `gaps` may be NULL.
 */
void coverage_add_envelope(struct document *document, const struct coverage *coverage,
                           const struct gaps *gaps);

/*
 * The same for people: a line each for simulated data, lost samples, the notes and the gaps, so
 * nothing for whole, real recordings. Text shows them as "# " comments.
 */
void coverage_add_warnings(struct document *document, struct section *parent,
                           const struct coverage *coverage, const struct gaps *gaps);

/* The notes alone. */
void coverage_add_notes(struct document *document, struct section *parent, string_list notes);

/* The envelope, the size of a fleet and the warnings: for a view with no coverage of its own. */
void coverage_add_opening(struct document *document, const struct coverage *coverage,
                          const struct gaps *gaps);

#endif
