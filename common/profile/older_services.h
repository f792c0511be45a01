/*
 * Services for profiles that do not say whose their rows are: those of formats 1 to 3, and of hosts
 * that sampled nothing. A recording's `service` label names it, or else each row's program does.
 */
#ifndef COMMON_PROFILE_OLDER_SERVICES_H
#define COMMON_PROFILE_OLDER_SERVICES_H

#include "common/profile/profile.h"

/* The further tables that it takes to give keys to this profile's rows; usually none. */
uint64_t older_services_further_tables(const struct profile *profile);

/* Whether a reader with these needs would miss anything in an older profile. */
bool older_services_are_wanted(struct profile_needs needs);

/* Gives a finished profile, which has its binaries, the rows by service that `needs` names. */
MUST_CHECK bool older_services_add(struct profile *profile, struct profile_needs needs,
                                   struct error *error);

/* For a profile with DIMENSION_SERVICE: gives a labelled recording with no samples its service. */
MUST_CHECK bool older_services_add_unsampled(struct profile *profile, struct error *error);

#endif
