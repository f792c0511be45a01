#include "reporter/coverage/kernel_time.h"

#include <string.h>

/* A recording that perf made by itself may have one timer for both modes. */
static void add_timer_samples(const struct profile *profile, row_id id, struct kernel_time *total)
{
    const struct recording_row *recording = profile_row(profile, TABLE_RECORDINGS, id);
    size_t count;
    const struct tally_row *tallies = profile_rows_of(profile, TABLE_TALLIES, id, &count);
    uint64_t samples = recording->usable_samples;
    uint64_t in_kernel = 0;

    for (size_t i = 0; recording->sampler == SAMPLER_TIMER && i < count; i++) {
        const char *reason = profile_text(profile, tallies[i].name);

        if (tallies[i].kind == TALLY_UNUSABLE) {
            samples = add_saturating(samples, tallies[i].count);
            in_kernel = strcmp(reason, "timer: in the kernel") == 0 ? tallies[i].count : in_kernel;
        }
    }
    if (in_kernel && samples) {
        uint128 time_ns = (uint128)recording->cpu_time_ns * in_kernel / samples;

        total->time_ns = add_saturating(total->time_ns, (uint64_t)time_ns);
        total->recordings++;
    }
}

struct kernel_time kernel_time_measure(const struct profile *profile)
{
    const struct event_row *events = profile_rows(profile, TABLE_EVENTS);
    struct kernel_time total = {0};

    for (size_t i = 0; i < profile_count(profile, TABLE_EVENTS); i++) {
        if (strcmp(profile_text(profile, events[i].name), KERNEL_TIME_EVENT) == 0) {
            total.time_ns = add_saturating(total.time_ns, events[i].period);
            total.recordings = add_saturating(total.recordings, events[i].recordings);
        }
    }
    for (row_id id = 1; id <= profile_count(profile, TABLE_RECORDINGS); id++) {
        add_timer_samples(profile, id, &total);
    }
    return total;
}
