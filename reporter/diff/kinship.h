/*
 * Which findings of two sides are one cause under other ids, because an older hitmap collected some
 * of a side's recordings, or only one side has two programs of a name. One former finding may have
 * become several, and several one.
 */
#ifndef REPORTER_DIFF_KINSHIP_H
#define REPORTER_DIFF_KINSHIP_H

#include "reporter/diff/noise.h"
#include "reporter/hunt/findings.h"

/* The findings that former ids tie together. It has some on each side. */
struct kin {
    const struct finding *const *of[SIDE_COUNT]; /* the highest ranked first */
    size_t count[SIDE_COUNT];
};

/* Starts zeroed. */
struct kinship {
    const struct findings *sides[SIDE_COUNT]; /* borrowed */
    const struct kin **by_position[SIDE_COUNT];
    struct arena memory;
};

MUST_CHECK bool kinship_find(const struct findings *const sides[SIDE_COUNT],
                             struct kinship *kinship, struct error *error);
void kinship_release(struct kinship *kinship);

/* NULL if the finding's id is all there is to match it by. */
const struct kin *kinship_of(const struct kinship *kinship, enum side side,
                             const struct finding *finding);

#endif
