/* The last step of --service, once the scope has been applied and everything merged. */
#ifndef COMMON_PROFILE_SERVICE_SELECTION_H
#define COMMON_PROFILE_SERVICE_SELECTION_H

#include "common/profile/profile.h"

/*
 * Makes the totals of a finished profile's recordings and events those of the services that it has
 * kept, and finishes it again. A recording that had others gets another digest, so that this part
 * of it never passes for the whole.
 */
MUST_CHECK bool service_selection_restate(struct profile *profile, struct error *error);

#endif
