#include "reporter/diff/observed_time.h"

#include <assert.h>
#include <string.h>
#include <xxhash.h>

enum level_test {
    LEVEL_AT_LEAST, /* this debug level, or a higher one */
    LEVEL_EXACTLY,
    LEVEL_IN_BUILD, /* exactly this debug level, in one build */
};

struct host_time {
    uint64_t condition;
    uint64_t host;
    uint64_t sampler;
    /* Values */
    struct time_on_host time;
    row_id last_recording[SIDE_COUNT]; /* a program may have several binaries in one recording */
};

static uint64_t make_condition(uint64_t program, enum level_test kind, enum debug_level level,
                               const char *build_id)
{
    uint64_t seed = program + (uint64_t)kind * DEBUG_LEVEL_COUNT + level;

    return XXH3_64bits_withSeed(build_id, strlen(build_id), seed);
}

static uint64_t exact_condition(const struct findings *findings, const struct finding *finding,
                                const struct covered_program *program)
{
    const uint64_t *recordings = program->recordings;
    bool has_symbols = recordings[DEBUG_LEVEL_SYMBOLS] || recordings[DEBUG_LEVEL_TYPES];
    enum debug_level level = DEBUG_LEVEL_NONE;

    if (finding->kind == LINE_STATIC || finding->kind == LINE_CODE) {
        string_id build_id = findings_line(findings, finding->lines[0].line)->name;

        while (level < DEBUG_LEVEL_TYPES && recordings[level] == 0) {
            level++;
        }
        return make_condition(program->key, LEVEL_IN_BUILD, level,
                              profile_text(findings->profile, build_id));
    }
    if (finding->kind == LINE_FUNCTION && has_symbols) {
        level = recordings[DEBUG_LEVEL_SYMBOLS] ? DEBUG_LEVEL_SYMBOLS : DEBUG_LEVEL_TYPES;
        return make_condition(program->key, LEVEL_EXACTLY, level, "");
    }
    if (finding->kind == LINE_TYPE && recordings[DEBUG_LEVEL_TYPES]) {
        level = DEBUG_LEVEL_TYPES;
    } else if (finding->kind == LINE_SYMBOLS && has_symbols) {
        level = DEBUG_LEVEL_SYMBOLS;
    }
    return make_condition(program->key, LEVEL_AT_LEAST, level, "");
}

struct visibility_conditions observed_time_conditions(const struct findings *findings,
                                                      const struct finding *finding)
{
    const struct covered_program *own = coverage_program(&findings->coverage, finding->dso);
    const struct covered_program *program = finding_program(findings, finding);

    if (!program) {
        return (struct visibility_conditions){ANY_RECORDING, ANY_RECORDING};
    }
    uint64_t any = make_condition(program->key, LEVEL_AT_LEAST, DEBUG_LEVEL_NONE, "");
    return (struct visibility_conditions){own ? exact_condition(findings, finding, own) : any, any};
}

static bool list_conditions(const struct findings *findings, struct observed_time *observed)
{
    for (size_t i = 0; i < findings->count; i++) {
        struct visibility_conditions conditions =
            observed_time_conditions(findings, &findings->items[i]);

        if (!row_set_upsert(&observed->conditions, &conditions.exact) ||
            !row_set_upsert(&observed->conditions, &conditions.program)) {
            return false;
        }
    }
    return true;
}

static bool add_time(struct observed_time *observed, const struct findings *findings,
                     enum side side, row_id id, uint64_t condition)
{
    const struct recording_row *recording = profile_row(findings->profile, TABLE_RECORDINGS, id);
    const struct covered_host *host = coverage_host_of(&findings->coverage, recording);
    uint64_t key[] = {condition, host->key, recording->sampler};

    if (!row_set_find(&observed->conditions, &condition)) {
        return true;
    }
    struct host_time *sum = row_set_upsert(&observed->hosts, key);
    if (sum && sum->last_recording[side] != id) {
        sum->last_recording[side] = id;
        sum->time.ns[side] =
            add_saturating(sum->time.ns[side], recording_row_sampled_ns(recording));
        sum->time.recordings[side]++;
    }
    return sum != NULL;
}

static bool add_binary(struct observed_time *observed, const struct findings *findings,
                       enum side side, const struct binary_row *binary)
{
    uint64_t program = finding_id_program_key(profile_text(findings->profile, binary->name));
    const char *build_id = profile_text(findings->profile, binary->build_id);
    enum debug_level level = debug_level_of(binary);
    row_id id = binary->recording;

    for (enum debug_level less = DEBUG_LEVEL_NONE; less <= level; less++) {
        if (!add_time(observed, findings, side, id,
                      make_condition(program, LEVEL_AT_LEAST, less, ""))) {
            return false;
        }
    }
    return add_time(observed, findings, side, id,
                    make_condition(program, LEVEL_EXACTLY, level, "")) &&
           add_time(observed, findings, side, id,
                    make_condition(program, LEVEL_IN_BUILD, level, build_id));
}

static bool add_side(struct observed_time *observed, const struct findings *findings,
                     enum side side)
{
    const struct profile *profile = findings->profile;

    for (row_id id = 1; id <= profile_count(profile, TABLE_RECORDINGS); id++) {
        size_t count;
        const struct binary_row *binaries = profile_rows_of(profile, TABLE_BINARIES, id, &count);

        if (coverage_blindness(profile, profile_row(profile, TABLE_RECORDINGS, id)) != BLIND_NOT) {
            continue;
        }
        if (!add_time(observed, findings, side, id, ANY_RECORDING)) {
            return false;
        }
        for (size_t i = 0; i < count; i++) {
            if (!add_binary(observed, findings, side, &binaries[i])) {
                return false;
            }
        }
    }
    return true;
}

static void sum_hosts(struct observed_time *observed)
{
    for (size_t i = 0; i < observed->hosts.count; i++) {
        const struct host_time *host = row_set_at(&observed->hosts, i);
        struct time_under_condition *condition =
            row_set_find(&observed->conditions, &host->condition);
        bool paired = host->time.ns[SIDE_OLD] && host->time.ns[SIDE_NEW];

        condition->paired_hosts += paired;
        for (size_t side = 0; side < SIDE_COUNT; side++) {
            uint64_t *all = &condition->all_ns[side][host->sampler];
            uint64_t *both = &condition->paired_ns[side][host->sampler];

            *all = add_saturating(*all, host->time.ns[side]);
            *both = add_saturating(*both, paired ? host->time.ns[side] : 0);
            condition->hosts_by_sampler[side][host->sampler] += host->time.ns[side] != 0;
            condition->recordings[side][host->sampler] += host->time.recordings[side];
            condition->hosts[side] += host->time.ns[side] != 0;
        }
    }
}

static void measure_periods(const struct profile *profile, double mean_period[SAMPLER_COUNT])
{
    const struct event_row *events = profile_rows(profile, TABLE_EVENTS);
    double periods[SAMPLER_COUNT] = {0};
    double samples[SAMPLER_COUNT] = {0};

    for (size_t i = 0; i < profile_count(profile, TABLE_EVENTS); i++) {
        /* Costs are of loads, and a store event has a period of its own. */
        if (events[i].sampler < SAMPLER_COUNT &&
            !strstr(profile_text(profile, events[i].name), "store")) {
            periods[events[i].sampler] += (double)events[i].period - (double)events[i].wild_period;
            samples[events[i].sampler] += (double)events[i].samples;
        }
    }
    for (size_t sampler = 0; sampler < SAMPLER_COUNT; sampler++) {
        mean_period[sampler] = samples[sampler] > 0 ? periods[sampler] / samples[sampler] : 0;
    }
}

bool observed_time_measure(const struct findings *const sides[SIDE_COUNT],
                           struct observed_time *observed, struct error *error)
{
    *observed = (struct observed_time){
        .conditions = ROW_SET_OF(struct time_under_condition, all_ns),
        .hosts = ROW_SET_OF(struct host_time, time),
    };
    if (!row_set_upsert(&observed->conditions, &(uint64_t){ANY_RECORDING}) ||
        !list_conditions(sides[SIDE_OLD], observed) ||
        !list_conditions(sides[SIDE_NEW], observed)) {
        return failure_memory(error);
    }
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        if (!add_side(observed, sides[side], side)) {
            return failure_memory(error);
        }
        measure_periods(sides[side]->profile, observed->mean_period[side]);
    }
    sum_hosts(observed);
    return true;
}

void observed_time_release(struct observed_time *observed)
{
    row_set_release(&observed->conditions);
    row_set_release(&observed->hosts);
}

const struct time_under_condition *observed_time_of(const struct observed_time *observed,
                                                    uint64_t condition)
{
    const struct time_under_condition *time = row_set_find(&observed->conditions, &condition);

    assert(time);
    return time;
}

struct time_on_host observed_time_on_host(const struct observed_time *observed, uint64_t condition,
                                          uint64_t host_key, uint64_t sampler)
{
    uint64_t key[] = {condition, host_key, sampler};
    const struct host_time *sum = row_set_find(&observed->hosts, key);

    return sum ? sum->time : (struct time_on_host){0};
}

bool observed_time_is_paired(const struct observed_time *observed, uint64_t condition,
                             uint64_t host_key, uint64_t sampler)
{
    struct time_on_host time = observed_time_on_host(observed, condition, host_key, sampler);

    return time.ns[SIDE_OLD] && time.ns[SIDE_NEW];
}
