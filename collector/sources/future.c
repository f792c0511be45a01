#include "collector/sources/future.h"

#include <stdio.h>
#include <string.h>

#include "common/util/text.h"
#include "common/util/timestamp.h"

void future_add(struct future_recordings *found, const struct profile *profile,
                const struct recording_row *recording)
{
    const char *host = profile_text(profile, recording->host);

    found->count++;
    if (recording->start_ns > found->latest_ns ||
        (recording->start_ns == found->latest_ns && strcmp(host, found->latest_host) < 0)) {
        found->latest_ns = recording->start_ns;
        (void)snprintf(found->latest_host, sizeof(found->latest_host), "%s", host);
    }
}

struct future_recordings future_find(const struct profile *profile, uint64_t future_ns)
{
    const struct recording_row *recordings = profile_rows(profile, TABLE_RECORDINGS);
    struct future_recordings found = {0};

    for (size_t i = 0; i < profile_count(profile, TABLE_RECORDINGS); i++) {
        if (recordings[i].start_ns >= future_ns) {
            future_add(&found, profile, &recordings[i]);
        }
    }
    return found;
}

bool future_warn(const struct future_recordings *found, enum future_treatment treatment,
                 struct gaps *warnings, struct error *error)
{
    return found->count == 0 ||
           gaps_add(
               warnings, error,
               "warning: %s %zu recording%s from the future, up to %s on %s; check that host's "
               "clock, and this one's",
               treatment == FUTURE_LEFT_OUT ? "left out" : "included", found->count,
               text_plural(found->count), timestamp_format(found->latest_ns).text,
               found->latest_host);
}
