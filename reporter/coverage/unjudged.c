#include "reporter/coverage/unjudged.h"

#include <math.h>
#include <string.h>

#include "common/util/text.h"
#include "reporter/coverage/coverage.h"

#define MUCH_SHARE 0.1999 /* a fifth, even after rounding */

#define SUPPLY_CODE                                                                                \
    "Collect where the binaries are, or supply them with --buildid-dir; that takes the "           \
    "recordings, and not their profiles. A JVM must be read by hitmap record or the agent; other " \
    "JIT code needs a host with memory sampling."
#define USE_HARDWARE "A host with memory sampling can judge that code."
#define RECORD_AGAIN "Record with hitmap record, which picks a method that the machine has."
#define RUN_SIDE_BY_SIDE                                                                       \
    "Busy threads never ran side by side. Record where each has a CPU of its own: not pinned " \
    "to one, and not on an overloaded machine."

static const struct timer_reason reasons[] = {
    {"timer: no user registers", USE_HARDWARE},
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

/* The causes of time that was not judged: the timer's reasons, and then these. */
enum {
    CAUSE_UNKNOWN = LENGTH_OF(reasons),
    CAUSE_BLIND,
    CAUSE_SERIAL,
    CAUSE_COUNT,
};

static const char *remedy_of(size_t cause)
{
    switch (cause) {
    case CAUSE_UNKNOWN:
        return USE_HARDWARE;
    case CAUSE_BLIND:
        return RECORD_AGAIN;
    case CAUSE_SERIAL:
        return RUN_SIDE_BY_SIDE;
    default:
        return reasons[cause].remedy;
    }
}

/* Sets each reason's part of the timer's samples. False if none was tried for an access. */
static bool find_missed_parts(const struct profile *profile, row_id id, double parts[CAUSE_COUNT])
{
    const struct recording_row *recording = profile_row(profile, TABLE_RECORDINGS, id);
    size_t count;
    const struct tally_row *tallies = profile_rows_of(profile, TABLE_TALLIES, id, &count);
    double samples = (double)recording->usable_samples;
    bool was_tried = recording->sampler == SAMPLER_TIMER;

    for (size_t i = 0; i < count; i++) {
        const char *text = profile_text(profile, tallies[i].name);
        const struct timer_reason *reason = unjudged_find_reason(text);

        if (tallies[i].kind != TALLY_UNUSABLE || !text_starts_with(text, "timer: ")) {
            continue;
        }
        was_tried = true;
        samples += (double)tallies[i].count;
        if (!reason || reason->remedy) {
            parts[reason ? reason - reasons : CAUSE_UNKNOWN] += (double)tallies[i].count;
        }
    }
    for (size_t cause = 0; samples > 0 && cause < CAUSE_COUNT; cause++) {
        parts[cause] /= samples;
    }
    return was_tried;
}

/* Sets each cause's part of one recording. */
static void find_parts(const struct profile *profile, row_id id, double parts[CAUSE_COUNT])
{
    size_t count;
    const struct service_row *services = profile_rows_of(profile, TABLE_SERVICES, id, &count);
    double samples = 0;
    double serial = 0;

    if (!find_missed_parts(profile, id, parts) &&
        coverage_blindness(profile, profile_row(profile, TABLE_RECORDINGS, id)) != BLIND_NOT) {
        parts[CAUSE_BLIND] = 1;
        return;
    }
    for (size_t i = 0; i < count; i++) {
        samples += (double)services[i].samples;
        serial += (double)services[i].serial_samples;
    }
    double serial_part = samples > 0 ? fmin(serial / samples, 1) : 0;
    for (size_t cause = 0; cause < CAUSE_COUNT; cause++) {
        parts[cause] *= 1 - serial_part;
    }
    parts[CAUSE_SERIAL] = serial_part;
}

/* Adds up the CPU time, and returns the weight of a recording that does not give its own. */
static double add_cpu_time(const struct profile *profile, struct unjudged *unjudged)
{
    const struct recording_row *recordings = profile_rows(profile, TABLE_RECORDINGS);
    double timed = 0;

    for (size_t i = 0; i < profile_count(profile, TABLE_RECORDINGS); i++) {
        timed += recordings[i].cpu_time_ns > 0;
        unjudged->cpu_time_ns = add_saturating(unjudged->cpu_time_ns, recordings[i].cpu_time_ns);
    }
    return timed > 0 ? (double)unjudged->cpu_time_ns / timed : 1;
}

static void weigh_causes(const struct profile *profile, struct unjudged *unjudged)
{
    double usual_weight = add_cpu_time(profile, unjudged);
    double weights[CAUSE_COUNT] = {0};
    double whole = 0;
    double unjudged_ns = 0;

    for (row_id id = 1; id <= profile_count(profile, TABLE_RECORDINGS); id++) {
        const struct recording_row *recording = profile_row(profile, TABLE_RECORDINGS, id);
        double weight = recording->cpu_time_ns ? (double)recording->cpu_time_ns : usual_weight;
        double parts[CAUSE_COUNT] = {0};

        if (!recording->cpu_time_ns && coverage_blindness(profile, recording) != BLIND_NOT) {
            continue;
        }
        find_parts(profile, id, parts);
        for (size_t cause = 0; cause < CAUSE_COUNT; cause++) {
            weights[cause] += weight * parts[cause];
            unjudged_ns += (double)recording->cpu_time_ns * parts[cause];
        }
        whole += weight;
    }
    double most = 0;
    for (size_t cause = 0; whole > 0 && cause < CAUSE_COUNT; cause++) {
        unjudged->share += weights[cause] / whole;
        if (weights[cause] > most) {
            most = weights[cause];
            unjudged->main_remedy = remedy_of(cause);
        }
    }
    unjudged->serial_share = whole > 0 ? weights[CAUSE_SERIAL] / whole : 0;
    unjudged->unjudged_ns = (uint64_t)fmin(round(unjudged_ns), 0x1p63);
}

static int compare_functions(const void *left, const void *right)
{
    const struct missed_function_row *a = *(const struct missed_function_row *const *)left;
    const struct missed_function_row *b = *(const struct missed_function_row *const *)right;
    int order = compare_u64(b->cpu_time_ns, a->cpu_time_ns);

    return order ? order : (a > b) - (a < b);
}

bool unjudged_measure(const struct profile *profile, struct unjudged *unjudged)
{
    const struct missed_function_row *rows = profile_rows(profile, TABLE_MISSED_FUNCTIONS);

    weigh_causes(profile, unjudged);
    for (size_t i = 0; i < profile_count(profile, TABLE_MISSED_FUNCTIONS); i++) {
        if (!ARRAY_PUSH(&unjudged->functions, &rows[i])) {
            return false;
        }
    }
    ARRAY_SORT(&unjudged->functions, compare_functions);
    return true;
}

void unjudged_release(struct unjudged *unjudged)
{
    free(unjudged->functions.items);
}

bool unjudged_is_much(const struct unjudged *unjudged)
{
    return unjudged->share >= MUCH_SHARE;
}

const char *unjudged_cause_words(const struct unjudged *unjudged)
{
    return 2 * unjudged->serial_share > unjudged->share
               ? ", since busy threads never ran side by side"
               : "";
}
