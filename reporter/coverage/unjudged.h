/* The part of a selection in which sharing would have gone unnoticed. docs/hunt.md explains it. */
#ifndef REPORTER_COVERAGE_UNJUDGED_H
#define REPORTER_COVERAGE_UNJUDGED_H

#include "common/profile/profile.h"
#include "common/util/array.h"

/* What it means that a timer sample was unusable, by the reason that its collector stored. */
struct timer_reason {
    const char *text;
    /* NULL if nothing was missed: the thread was not waiting for memory that others can reach. */
    const char *remedy;
};

/* NULL for a reason that we do not know, which counts as a miss. */
const struct timer_reason *unjudged_find_reason(const char *text);

/* Starts zeroed. Its strings are constants. */
struct unjudged {
    uint64_t cpu_time_ns;    /* of all the recordings in which a timer ran */
    uint64_t unjudged_ns;    /* of that */
    const char *main_remedy; /* for the cause of most of `share`, or NULL */
    /*
     * Of the selection, from 0 to 1. A recording that does not give its CPU time weighs as the
     * average one that does, or nothing if it is blind: those are reported by themselves.
     */
    double share;
    double serial_share; /* the part of that whose busy threads never ran side by side */
    ARRAY_OF(const struct missed_function_row *) functions; /* the profile's, hottest first */
};

/* False when memory runs out. Release it even then. */
MUST_CHECK bool unjudged_measure(const struct profile *profile, struct unjudged *unjudged);
void unjudged_release(struct unjudged *unjudged);

/* Whether so much was missed that finding nothing says little. */
bool unjudged_is_much(const struct unjudged *unjudged);

/* To follow "could not be judged": the cause, if it is that threads took turns; else "". */
const char *unjudged_cause_words(const struct unjudged *unjudged);

#endif
