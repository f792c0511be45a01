/* Recordings that start in the future, as those of a host with a wrong clock do. */
#ifndef COLLECTOR_SOURCES_FUTURE_H
#define COLLECTOR_SOURCES_FUTURE_H

#include "common/profile/gaps.h"
#include "common/profile/profile.h"

/* Starts zeroed. */
struct future_recordings {
    size_t count;
    uint64_t latest_ns;
    char latest_host[256];
};

void future_add(struct future_recordings *found, const struct profile *profile,
                const struct recording_row *recording);

/* Those of the profile's recordings that start at `future_ns` or later. */
struct future_recordings future_find(const struct profile *profile, uint64_t future_ns);

enum future_treatment {
    FUTURE_INCLUDED,
    FUTURE_LEFT_OUT,
};

/* Adds one warning, if there are any. */
MUST_CHECK bool future_warn(const struct future_recordings *found, enum future_treatment treatment,
                            struct gaps *warnings, struct error *error);

#endif
