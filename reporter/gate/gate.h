/* Which findings a user accepts, and which must fail a build: for hunt, diff and nightly. */
#ifndef REPORTER_GATE_GATE_H
#define REPORTER_GATE_GATE_H

#include "common/profile/gaps.h"
#include "reporter/diff/changes.h"
#include "reporter/hunt/suppressions.h"

/* Starts zeroed. Whoever loads the suppressions releases them. */
struct gate {
    enum line_span span;
    struct suppressions suppressions;
    unsigned failing; /* a bit for each verdict, or for each kind of change */
};

/*
 * Builds the findings of a profile and marks the suppressed ones. The gate must outlive them. A
 * gate that could see too little must not pass, so it adds a gap if it is to judge such findings.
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
