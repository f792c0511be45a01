/* Whether a cost that one side of a diff lacks may only have gone out of sight. */
#ifndef REPORTER_DIFF_HIDDEN_COST_H
#define REPORTER_DIFF_HIDDEN_COST_H

#include "reporter/diff/noise.h"
#include "reporter/hunt/findings.h"

/*
 * The finding is of the costlier side, and the other lacks `lacking_part` of its cost, from 0 to 1.
 * True if so much more of its services went unjudged there that half of that could lie hidden.
 */
bool hidden_cost_explains(const struct findings *const sides[SIDE_COUNT], enum side costlier,
                          const struct finding *finding, double lacking_part);

#endif
