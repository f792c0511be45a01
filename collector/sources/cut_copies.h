/*
 * A recording that was cut short has another id than the whole one, as when it was copied while
 * perf still wrote it. But both begin with the same sample.
 */
#ifndef COLLECTOR_SOURCES_CUT_COPIES_H
#define COLLECTOR_SOURCES_CUT_COPIES_H

#include "common/profile/profile.h"

/* Whether the recording is damaged, and the profile also has a fuller copy of it. */
bool cut_copies_has_fuller(const struct profile *profile, const struct recording_row *recording);

#endif
