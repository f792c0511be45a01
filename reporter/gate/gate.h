/* Which findings a user accepts, and which must fail a build: for hunt, diff and nightly. */
#ifndef REPORTER_GATE_GATE_H
#define REPORTER_GATE_GATE_H

#include "common/profile/finding_totals.h"
#include "common/profile/gaps.h"
#include "reporter/diff/changes.h"
#include "reporter/gate/binaries.h"
#include "reporter/hunt/suppressions.h"

/* Starts zeroed. Whoever loads the suppressions releases them. */
struct gate {
    enum line_span span;
    struct suppressions suppressions;
    string_list binaries; /* --dsos; the caller frees the array */
    unsigned failing;     /* a bit for each verdict, or for each kind of change */
};

/* The findings that the gate and a report on it look at, where a large fleet's are not all read. */
static inline struct finding_choice gate_finding_choice(const struct gate *gate)
{
    return (struct finding_choice){.span = gate->span, .binaries = &gate->binaries};
}

/*
 * Builds the findings of a profile, keeps those of the chosen binaries, and marks the suppressed
 * ones. The gate must outlive them. A gate that could see too little must not pass, so it adds a
 * gap if it is to judge such findings; `gaps` is NULL if it is not.
 */
MUST_CHECK bool gate_build_findings(struct gate *gate, const struct profile *profile,
                                    struct findings *findings, struct gaps *gaps,
                                    struct error *error);

/* What fails and is not suppressed, whether a report shows it or not. */
struct gate_matches {
    size_t count;
    const struct finding *first;
    const char *why; /* the first one's verdict or change */
};

struct gate_matches gate_match_findings(const struct gate *gate, const struct findings *findings);
struct gate_matches gate_match_changes(const struct gate *gate, const struct changes *changes);

#endif
