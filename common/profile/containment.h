/* Whether one profile has the recordings of another, so that it may take its place. */
#ifndef COMMON_PROFILE_CONTAINMENT_H
#define COMMON_PROFILE_CONTAINMENT_H

#include "common/profile/profile.h"

/* Fails if `fresh` lacks a recording of `existing`, saying how many and naming the host of one. */
MUST_CHECK bool containment_check_recordings(const struct profile *existing,
                                             const struct profile *fresh, struct error *error);

#endif
