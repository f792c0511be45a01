/* What a report rests on and what it lacks. Every report starts with this. */
#ifndef REPORTER_MODEL_COVERAGE_H
#define REPORTER_MODEL_COVERAGE_H

#include "common/profile/gaps.h"
#include "common/profile/profile.h"
#include "reporter/model/document.h"

struct coverage_totals {
    uint64_t recordings;
    uint64_t hosts;
    uint64_t samples;
    uint64_t lost_samples;
    uint64_t lost_records;
    uint64_t simulated; /* recordings */
};

struct coverage_totals coverage_totals_of(struct document *document, const struct profile *profile);

/*
 * Adds the keys that every JSON report has: schema, recordings, hosts, samples, missing, and also
 * lost_samples, simulated and notes. People see none of it. `gaps` may be NULL.
 */
void coverage_add_envelope(struct document *document, const struct profile *profile,
                           const struct gaps *gaps);

/*
 * Adds the same for people: the size of a fleet, then a line each for simulated data, lost samples,
 * the recordings' notes and the gaps; nothing for one whole, real recording. Text shows them as
 * "# " comments.
 */
void coverage_add_notes(struct document *document, struct section *parent,
                        const struct profile *profile, const struct gaps *gaps);

/* The same without the size, for a view that gives that itself. */
void coverage_add_warnings(struct document *document, struct section *parent,
                           const struct profile *profile, const struct gaps *gaps);

#endif
