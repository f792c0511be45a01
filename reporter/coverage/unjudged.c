#include "reporter/coverage/unjudged.h"

#include <string.h>

#include "reporter/coverage/coverage.h"

#define MUCH_SHARE 0.2

#define SUPPLY_CODE                                                                             \
    "Collect where the binaries are, or supply them with --buildid-dir. A JVM must be read by " \
    "hitmap record or the agent; other JIT code needs a host with memory sampling."
#define USE_HARDWARE "A host with memory sampling can judge that code."

static const struct timer_reason reasons[] = {
    {"timer: no user registers", NULL},
    {"timer: in the kernel", NULL},
    {"timer: at a branch target", NULL},
    {"timer: not after a memory access", NULL},
    {"timer: thread-local storage", NULL},
    {"timer: the code is missing or cannot be decoded", SUPPLY_CODE},
    {"timer: not at a known instruction", SUPPLY_CODE},
    {"timer: the access overwrote its address register", USE_HARDWARE},
    {"timer: the access has no single address", USE_HARDWARE},
    {"timer: the address is not in the process", USE_HARDWARE},
};

const struct timer_reason *unjudged_find_reason(const char *text)
{
    for (size_t i = 0; i < LENGTH_OF(reasons); i++) {
        if (strcmp(reasons[i].text, text) == 0) {
            return &reasons[i];
        }
    }
    return NULL;
}

/* Adds each reason's time to `by_reason`, and returns the recording's unjudged time. */
static uint64_t add_timer_recording(const struct profile *profile, row_id id, uint64_t *by_reason)
{
    const struct recording_row *recording = profile_row(profile, TABLE_RECORDINGS, id);
    size_t count;
    const struct tally_row *tallies = profile_rows_of(profile, TABLE_TALLIES, id, &count);
    uint64_t timer_samples = recording->usable_samples;
    uint64_t unjudged_ns = 0;

    for (size_t i = 0; i < count; i++) {
        timer_samples =
            add_saturating(timer_samples, tallies[i].kind == TALLY_UNUSABLE ? tallies[i].count : 0);
    }
    for (size_t i = 0; i < count; i++) {
        const struct timer_reason *reason =
            unjudged_find_reason(profile_text(profile, tallies[i].name));

        if (tallies[i].kind != TALLY_UNUSABLE || tallies[i].count == 0 ||
            (reason && !reason->remedy)) {
            continue;
        }
        uint64_t time_ns =
            (uint64_t)((uint128)recording->cpu_time_ns * tallies[i].count / timer_samples);
        unjudged_ns = add_saturating(unjudged_ns, time_ns);
        if (reason) {
            by_reason[reason - reasons] = add_saturating(by_reason[reason - reasons], time_ns);
        }
    }
    return unjudged_ns;
}

struct unjudged unjudged_measure(const struct profile *profile)
{
    uint64_t by_reason[LENGTH_OF(reasons)] = {0};
    struct unjudged unjudged = {0};
    double timed = 0;
    double measured = 0;

    for (row_id id = 1; id <= profile_count(profile, TABLE_RECORDINGS); id++) {
        const struct recording_row *recording = profile_row(profile, TABLE_RECORDINGS, id);

        if (recording->sampler == SAMPLER_TIMER && recording->cpu_time_ns > 0) {
            timed++;
            unjudged.cpu_time_ns = add_saturating(unjudged.cpu_time_ns, recording->cpu_time_ns);
            unjudged.unjudged_ns =
                add_saturating(unjudged.unjudged_ns, add_timer_recording(profile, id, by_reason));
        } else if (coverage_blindness(recording) == BLIND_NOT) {
            measured++;
        }
    }
    uint64_t most_ns = 0;
    for (size_t i = 0; i < LENGTH_OF(reasons); i++) {
        if (by_reason[i] > most_ns) {
            most_ns = by_reason[i];
            unjudged.main_remedy = reasons[i].remedy;
        }
    }
    if (timed > 0) {
        double of_timer = (double)unjudged.unjudged_ns / (double)unjudged.cpu_time_ns;

        unjudged.share = of_timer * timed / (timed + measured);
    }
    return unjudged;
}

bool unjudged_is_much(const struct unjudged *unjudged)
{
    return unjudged->share >= MUCH_SHARE;
}
