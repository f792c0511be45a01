/* The part of a selection in which sharing would have gone unnoticed. docs/timer.md explains it. */
#ifndef REPORTER_COVERAGE_UNJUDGED_H
#define REPORTER_COVERAGE_UNJUDGED_H

#include "common/profile/profile.h"

/* What it means that a timer sample was unusable, by the reason that its collector stored. */
struct timer_reason {
    const char *text;
    /* NULL if nothing was missed: the thread was not waiting for memory that others can reach. */
    const char *remedy;
};

/* NULL for a reason that we do not know, which counts as a miss. */
const struct timer_reason *unjudged_find_reason(const char *text);

struct unjudged {
    uint64_t cpu_time_ns;    /* of all timer recordings */
    uint64_t unjudged_ns;    /* of that */
    const char *main_remedy; /* for the reason with most of it, or NULL; a constant */
    /*
     * Of the selection, from 0 to 1. Hardware recordings do not give their CPU time, so each weighs
     * as an average timer recording. Blind ones are reported by themselves, and weigh nothing.
     */
    double share;
};

struct unjudged unjudged_measure(const struct profile *profile);

/* Whether so much was missed that finding nothing says little. */
bool unjudged_is_much(const struct unjudged *unjudged);

#endif
