/*
 * What to change for a finding: its conflicts, sorted by the declaration that each one points to.
 * `hitmap fix` and the advice of `hunt` both say what is here.
 *
 * Shares are of the finding's cost. A line's cost is split as its conflicts are.
 */
#ifndef REPORTER_FIX_PROPOSAL_H
#define REPORTER_FIX_PROPOSAL_H

#include "reporter/fix/layout.h"
#include "reporter/hunt/findings.h"

enum proposal_kind {
    PROPOSAL_LAYOUT,     /* of one type */
    PROPOSAL_VARIABLES,  /* each of them starts a line */
    PROPOSAL_ELEMENTS,   /* of an array, whose type is no struct of the program's own */
    PROPOSAL_IN_LIBRARY, /* nothing: the two places are parts of one object of a library's */
};

struct proposal_layout {
    struct layout layout;
    double removed_share; /* 0 if there is no layout to offer */
};

struct proposal {
    enum proposal_kind kind;
    double share; /* that its conflicts cost */
    uint64_t line_bytes;
    struct shape *shape; /* the type, or what holds `field`; NULL if unknown, and for variables */
    size_t field;        /* the array, or the library's object; SHAPE_OUTSIDE if unknown */
    ARRAY_OF(struct shape *) variables;
    /* Of a layout */
    struct layout now;
    struct proposal_layout chosen;
    struct proposal_layout padded; /* is `chosen` too, unless moving fields does better */
};

/* Starts zeroed, and owns all that it points to but the profile's strings. */
struct proposals {
    ARRAY_OF(struct proposal) list; /* costliest first; none for what costs next to nothing */
    double true_share;
    double paired_line_share; /* where only the other line of the pair is written by others */
    ARRAY_OF(struct shape *) shapes;
    struct arena arena;
};

/* Only false and mixed sharing get any. Fails only when memory runs out. */
MUST_CHECK bool proposals_make(const struct findings *findings, const struct finding *finding,
                               bool may_reorder, struct proposals *proposals);
void proposals_release(struct proposals *proposals);

/* NULL if it has no declaration. */
const struct language *proposal_language(const struct proposal *proposal);

/* The share that following it would remove; 0 if it cannot be followed as it stands. */
double proposal_removed_share(const struct proposal *proposal);

#endif
