#include "collector/sources/cut_copies.h"

#include <string.h>

#include "collector/collect/collect.h"

/* perf writes the host's name last, so a copy that was cut short usually lacks it. */
static bool may_be_one_host(const struct profile *profile, string_id a, string_id b)
{
    return a == b || strcmp(profile_text(profile, a), COLLECT_UNKNOWN_HOST) == 0 ||
           strcmp(profile_text(profile, b), COLLECT_UNKNOWN_HOST) == 0;
}

/* Of two damaged ones with the same samples, the order of the rows keeps one. */
static bool is_fuller(const struct recording_row *other, const struct recording_row *damaged)
{
    if (other->samples != damaged->samples) {
        return other->samples > damaged->samples;
    }
    return !(other->flags & RECORDING_DAMAGED) || other < damaged;
}

bool cut_copies_has_fuller(const struct profile *profile, const struct recording_row *recording)
{
    const struct recording_row *all = profile_rows(profile, TABLE_RECORDINGS);

    if (!(recording->flags & RECORDING_DAMAGED) || !recording->first_sample_hash) {
        return false;
    }
    for (size_t i = 0; i < profile_count(profile, TABLE_RECORDINGS); i++) {
        if (all[i].first_sample_hash == recording->first_sample_hash &&
            is_fuller(&all[i], recording) &&
            may_be_one_host(profile, all[i].host, recording->host)) {
            return true;
        }
    }
    return false;
}
