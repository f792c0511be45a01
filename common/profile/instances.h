/* Keeps a merged profile's instances from growing with the number of recordings. */
#ifndef COMMON_PROFILE_INSTANCES_H
#define COMMON_PROFILE_INSTANCES_H

#include "common/profile/profile.h"

/*
 * With several recordings, keeps the most contended instances of each line and their busiest
 * accesses. The order is total, so what survives does not depend on when this was done.
 */
MUST_CHECK bool profile_prune_instances(struct profile *profile, struct error *error);

#endif
