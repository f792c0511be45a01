#include "reporter/coverage/coverage.h"

#include <assert.h>
#include <string.h>

#include "common/profile/completeness.h"
#include "common/profile/finding_id.h"
#include "common/profile/sampler_table.h"
#include "common/util/text.h"

/* Why its sampler misses contention on that CPU, or NULL. */
static const char *sampler_flaw(const struct profile *profile,
                                const struct recording_row *recording)
{
    const struct sampler_host host = {
        .sampler = (enum sampler)recording->sampler,
        .cpu_id = profile_text(profile, recording->cpu_id),
        .os_release = profile_text(profile, recording->os_release),
        .has_snoop_events = (recording->flags & RECORDING_SPE_SNOOPS) != 0,
    };

    return sampler_table_find(&host, SAMPLER_MISSES_CONTENTION);
}

enum blindness coverage_blindness(const struct profile *profile,
                                  const struct recording_row *recording)
{
    const uint64_t evidence = TABLE_BIT(TABLE_LINES) | TABLE_BIT(TABLE_LINE_HOSTS) |
                              TABLE_BIT(TABLE_DOUBLE_LINES) | TABLE_BIT(TABLE_DOUBLE_LINE_HOSTS);

    if (recording->flags & RECORDING_COUNTS_ONLY) {
        return BLIND_COUNTS_ONLY;
    }
    if (recording->flags & RECORDING_CANNOT_SAMPLE) {
        return BLIND_CANNOT_SAMPLE;
    }
    if (recording->samples == 0) {
        return BLIND_NO_SAMPLES;
    }
    if (recording->sampler == SAMPLER_OTHER || recording->sampler >= SAMPLER_COUNT) {
        return BLIND_NO_MEMORY_EVENTS;
    }
    if (recording->usable_samples == 0) {
        return BLIND_NO_ADDRESSES;
    }
    if (recording->missing_tables & evidence) {
        return BLIND_NOT_SAVED;
    }
    if (recording->sampler == SAMPLER_TIMER) {
        return BLIND_NOT;
    }
    if (recording->counts.loads == 0) {
        return BLIND_NO_LOADS;
    }
    if (recording->counts.contended == 0 && c2c_counts_total_loads(&recording->counts) == 0) {
        return BLIND_NO_DATA_SOURCE;
    }
    if (recording->counts.contended == 0 && sampler_flaw(profile, recording)) {
        return BLIND_SAMPLER;
    }
    return BLIND_NOT;
}

const char *coverage_blindness_words(enum blindness blindness)
{
    static const char *const words[BLINDNESS_COUNT] = {
        [BLIND_COUNTS_ONLY] = "perf stat counts only",
        [BLIND_CANNOT_SAMPLE] = "could not record",
        [BLIND_NO_SAMPLES] = "no samples",
        [BLIND_NO_MEMORY_EVENTS] = "no memory events, and no timer with registers",
        [BLIND_NO_ADDRESSES] = "no sample has a data address",
        [BLIND_NO_LOADS] = "no loads were sampled",
        [BLIND_NO_DATA_SOURCE] = "the loads do not say where their data came from",
        [BLIND_SAMPLER] = "the sampler of this CPU model cannot show contention",
        [BLIND_NOT_SAVED] = "the profile was saved without its contended lines or their cost",
    };

    return words[blindness];
}

/* String ids are in the order of their text, so numbering them in turn sorts the hosts. */
static bool list_hosts(const struct profile *profile, struct coverage *coverage)
{
    const struct recording_row *recordings = profile_rows(profile, TABLE_RECORDINGS);
    size_t id_count = string_pool_count(&profile->strings) + 1;

    coverage->host_by_name = array_new(id_count, sizeof(*coverage->host_by_name));
    if (!coverage->host_by_name) {
        return false;
    }
    for (size_t i = 0; i < profile_count(profile, TABLE_RECORDINGS); i++) {
        coverage->host_by_name[recordings[i].host] = 1;
    }
    for (string_id id = 0; id < id_count; id++) {
        if (!coverage->host_by_name[id]) {
            continue;
        }
        const char *name = id ? profile_text(profile, id) : "(unnamed host)";
        if (!ARRAY_PUSH(&coverage->hosts,
                        (struct covered_host){.name = name, .key = finding_id_host_key(name)})) {
            return false;
        }
        coverage->host_by_name[id] = (uint32_t)coverage->hosts.count;
    }
    return true;
}

static size_t host_index(const struct coverage *coverage, const struct recording_row *recording)
{
    assert(coverage->host_by_name[recording->host] > 0);
    return coverage->host_by_name[recording->host] - 1;
}

const struct covered_host *coverage_host_of(const struct coverage *coverage,
                                            const struct recording_row *recording)
{
    return &coverage->hosts.items[host_index(coverage, recording)];
}

static void add_recording(const struct profile *profile, const struct recording_row *recording,
                          struct coverage *coverage)
{
    struct covered_host *host = &coverage->hosts.items[host_index(coverage, recording)];
    enum blindness blindness = coverage_blindness(profile, recording);

    coverage->recordings++;
    coverage->recordings_by[blindness]++;
    coverage->timer_recordings += recording->sampler == SAMPLER_TIMER;
    coverage->simulated_recordings += (recording->flags & RECORDING_SIMULATED) != 0;
    coverage->damaged_recordings += (recording->flags & RECORDING_DAMAGED) != 0;
    coverage->samples = add_saturating(coverage->samples, recording->samples);
    coverage->lost_samples = add_saturating(coverage->lost_samples, recording->lost_samples);
    coverage->lost_records = add_saturating(coverage->lost_records, recording->lost_records);
    if (recording->start_ns) {
        uint64_t first = coverage->first_ns ? coverage->first_ns : UINT64_MAX;

        coverage->first_ns = min_u64(first, recording->start_ns);
        coverage->last_ns = max_u64(coverage->last_ns, recording->start_ns);
    }
    if (blindness == BLIND_COUNTS_ONLY) {
        return;
    }
    host->has_sampling = true;
    if (blindness != BLIND_NOT) {
        bool says_why = blindness == BLIND_CANNOT_SAMPLE && recording->problem;

        host->blindness = says_why ? profile_text(profile, recording->problem)
                                   : coverage_blindness_words(blindness);
        return;
    }
    coverage->usable_samples = add_saturating(coverage->usable_samples, recording->usable_samples);
    coverage->recorded_ns = add_saturating(coverage->recorded_ns, recording->duration_ns);
    if (recording->sampler == SAMPLER_TIMER) {
        host->inferred = true;
        coverage->cpu_time_ns = add_saturating(coverage->cpu_time_ns, recording->cpu_time_ns);
    } else {
        coverage->measured_recordings++;
        host->measured = true;
        host->sampled_stores |= recording->counts.stores > 0;
    }
}

static void count_hosts(struct coverage *coverage)
{
    for (size_t i = 0; i < coverage->hosts.count; i++) {
        struct covered_host *host = &coverage->hosts.items[i];

        if (host->measured || host->inferred) {
            host->blindness = NULL;
        } else if (!host->has_sampling) {
            host->blindness = coverage_blindness_words(BLIND_COUNTS_ONLY);
        }
        coverage->measured_hosts += host->measured;
        coverage->inferred_hosts += host->inferred;
        coverage->blind_hosts += host->has_sampling && host->blindness;
        coverage->counts_only_hosts += !host->has_sampling;
        coverage->storeless_hosts += host->measured && !host->sampled_stores;
    }
}

static int compare_missing_binaries(const void *left, const void *right)
{
    const struct missing_binary *a = left;
    const struct missing_binary *b = right;
    int order = compare_u64(b->shared_contention, a->shared_contention);

    order = order ? order : compare_u64(b->contention, a->contention);
    order = order ? order : compare_u64(b->samples, a->samples);
    order = order ? order : strcmp(a->name, b->name);
    return order ? order : strcmp(a->build_id, b->build_id);
}

struct build_sum {
    string_id name;
    string_id build_id;
    /* Values */
    string_id path; /* greatest, like the next: any will do, if it is always the same one */
    string_id problem;
    uint64_t samples;
    uint64_t recordings;
    uint64_t shared_contention;
    uint64_t contention;
};

static uint64_t shared_contention_of(const struct line_row *line)
{
    static const enum judgement shared[] = {JUDGED_FALSE, JUDGED_TRUE, JUDGED_MIXED,
                                            JUDGED_HINTS_FALSE, JUDGED_HINTS_TRUE};
    uint64_t sum = 0;

    for (size_t i = 0; i < LENGTH_OF(shared); i++) {
        sum = add_saturating(sum, line->judged.contended[shared[i]]);
    }
    return sum;
}

static void add_contention(const struct profile *profile, enum line_span span,
                           const struct row_set *builds)
{
    enum table_id line_table = line_span_table(TABLE_LINES, span);
    enum table_id access_table = line_span_table(TABLE_ACCESSES, span);
    const struct line_row *lines = profile_rows(profile, line_table);
    const struct access_row *accesses = profile_rows(profile, access_table);

    for (size_t i = 0; i < profile_count(profile, line_table); i++) {
        const struct line_row *line = &lines[i];
        struct build_sum *build = line->kind == LINE_STATIC || line->kind == LINE_CODE
                                      ? row_set_find(builds, (uint64_t[]){line->object, line->name})
                                      : NULL;

        if (build) {
            build->shared_contention =
                add_saturating(build->shared_contention, shared_contention_of(line));
            build->contention = add_saturating(build->contention, hunt_line_contention(line));
        }
    }
    for (size_t i = 0; i < profile_count(profile, access_table); i++) {
        const struct site_row *site = profile_row(profile, TABLE_SITES, accesses[i].site);
        const struct function_row *function = profile_row(profile, TABLE_FUNCTIONS, site->function);
        struct build_sum *build =
            function->name ? NULL
                           : row_set_find(builds, (uint64_t[]){function->object, site->build_id});

        if (build) {
            build->contention =
                add_saturating(build->contention, hunt_access_contention(&accesses[i]));
        }
    }
}

/* NULL when memory runs out. */
static const char *describe_problem(const struct profile *profile, const struct build_sum *build,
                                    struct coverage *coverage)
{
    const char *problem = profile_text(profile, build->problem);
    bool is_file = *profile_text(profile, build->name) != '[';

    return build->build_id || !is_file
               ? problem
               : arena_printf(&coverage->text,
                              "%s; without a build-id, only a recording can be given its names",
                              problem);
}

static bool list_missing_binaries(const struct profile *profile, struct coverage *coverage)
{
    CLEANUP(row_set_release) struct row_set builds = ROW_SET_OF(struct build_sum, path);
    const struct binary_row *binaries = profile_rows(profile, TABLE_BINARIES);

    for (size_t i = 0; i < profile_count(profile, TABLE_BINARIES); i++) {
        const struct binary_row *binary = &binaries[i];
        struct build_sum key = {.name = binary->name, .build_id = binary->build_id};

        if (binary->unsymbolized == 0) {
            continue;
        }
        struct build_sum *build = row_set_upsert(&builds, &key);
        if (!build) {
            return false;
        }
        build->path = max_u64(build->path, binary->path);
        build->problem = max_u64(build->problem, binary->problem);
        build->samples = add_saturating(build->samples, binary->unsymbolized);
        build->recordings++;
        coverage->unsymbolized_samples =
            add_saturating(coverage->unsymbolized_samples, binary->unsymbolized);
    }
    if (builds.count > 1) {
        add_contention(profile, profile_has(profile, TABLE_LINES) ? SPAN_SINGLE : SPAN_DOUBLE,
                       &builds);
    }
    for (size_t i = 0; i < builds.count; i++) {
        const struct build_sum *build = row_set_at(&builds, i);
        struct missing_binary missing = {
            .name = build->name ? profile_text(profile, build->name) : "[unknown]",
            .path = profile_text(profile, build->path),
            .build_id = profile_text(profile, build->build_id),
            .problem = build->problem ? describe_problem(profile, build, coverage) : NULL,
            .samples = build->samples,
            .recordings = build->recordings,
            .shared_contention = build->shared_contention,
            .contention = build->contention,
        };

        if ((build->problem && !missing.problem) ||
            !ARRAY_PUSH(&coverage->missing_binaries, missing)) {
            return false;
        }
    }
    ARRAY_SORT(&coverage->missing_binaries, compare_missing_binaries);
    return true;
}

static int compare_losses(const void *left, const void *right)
{
    const struct sample_loss *a = left;
    const struct sample_loss *b = right;
    int order = compare_u64(b->samples, a->samples);

    return order ? order : strcmp(a->reason, b->reason);
}

struct reason_sum {
    string_id reason;
    /* Values */
    uint64_t samples;
};

static bool list_losses(const struct profile *profile, struct coverage *coverage)
{
    CLEANUP(row_set_release) struct row_set reasons = ROW_SET_OF(struct reason_sum, samples);
    const struct tally_row *tallies = profile_rows(profile, TABLE_TALLIES);

    for (size_t i = 0; i < profile_count(profile, TABLE_TALLIES); i++) {
        if (tallies[i].kind != TALLY_DISCARDED && tallies[i].kind != TALLY_UNUSABLE) {
            continue;
        }
        struct reason_sum *sum = row_set_upsert(&reasons, &tallies[i].name);
        if (!sum) {
            return false;
        }
        sum->samples = add_saturating(sum->samples, tallies[i].count);
    }
    for (size_t i = 0; i < reasons.count; i++) {
        const struct reason_sum *sum = row_set_at(&reasons, i);
        struct sample_loss loss = {profile_text(profile, sum->reason), sum->samples};

        if (loss.samples && !ARRAY_PUSH(&coverage->losses, loss)) {
            return false;
        }
    }
    ARRAY_SORT(&coverage->losses, compare_losses);
    return true;
}

static bool list_programs(const struct profile *profile, struct coverage *coverage)
{
    CLEANUP(row_set_release) struct row_set program_hosts = row_set_empty(3, 3);
    const struct binary_row *binaries = profile_rows(profile, TABLE_BINARIES);

    coverage->programs = ROW_SET_OF(struct covered_program, recordings);
    for (size_t i = 0; i < profile_count(profile, TABLE_BINARIES); i++) {
        const struct binary_row *binary = &binaries[i];
        const struct recording_row *recording =
            profile_row(profile, TABLE_RECORDINGS, binary->recording);

        if (coverage_blindness(profile, recording) != BLIND_NOT) {
            continue;
        }
        enum evidence evidence = coverage_evidence_of(recording);
        const uint64_t key[] = {finding_id_program_key(profile_text(profile, binary->name)),
                                evidence, recording->host};
        size_t known = program_hosts.count;
        struct covered_program *program = row_set_upsert(&coverage->programs, key);
        if (!program || !row_set_upsert(&program_hosts, key)) {
            return false;
        }
        program->recordings[debug_level_of(binary)]++;
        program->hosts[evidence] += program_hosts.count - known;
    }
    return true;
}

const struct covered_program *coverage_program(const struct coverage *coverage, const char *name)
{
    uint64_t key = finding_id_program_key(name);

    return row_set_find(&coverage->programs, &key);
}

/* Takes a note from the profile or from `coverage->text`; NULL means that memory ran out. */
static bool add_note(struct coverage *coverage, const char *note)
{
    return note && ARRAY_PUSH(&coverage->notes, note);
}

static bool note_wild_values(const struct profile *profile, struct coverage *coverage,
                             enum recording_flag flag, const char *what)
{
    const struct recording_row *recordings = profile_rows(profile, TABLE_RECORDINGS);
    size_t count = 0;

    for (size_t i = 0; i < profile_count(profile, TABLE_RECORDINGS); i++) {
        count += (recordings[i].flags & flag) != 0;
    }
    return !count ||
           add_note(coverage, arena_printf(&coverage->text,
                                           "in %zu recording%s, a %s far from all the others does "
                                           "not count in durations and costs",
                                           count, text_plural(count), what));
}

/* Whatever is added here, every report shows, each note once. */
static bool list_notes(const struct profile *profile, struct coverage *coverage)
{
    const struct recording_row *recordings = profile_rows(profile, TABLE_RECORDINGS);
    CLEANUP(gaps_release) struct gaps partial = {0};
    struct error error;

    if (!completeness_describe(profile, INCOMPLETE_BY_AGE, &partial, &error)) {
        return false;
    }
    for (size_t i = 0; i < partial.lines.count; i++) {
        if (!add_note(coverage, arena_strdup(&coverage->text, partial.lines.items[i]))) {
            return false;
        }
    }
    for (size_t i = 0; i < profile_count(profile, TABLE_RECORDINGS); i++) {
        const struct recording_row *recording = &recordings[i];

        if (recording->note && !add_note(coverage, profile_text(profile, recording->note))) {
            return false;
        }
        const char *flaw = sampler_flaw(profile, recording);
        if (flaw &&
            !add_note(coverage,
                      arena_printf(&coverage->text,
                                   "%s; hitmap record --method timer finds sharing there", flaw))) {
            return false;
        }
        /* One that is read from its own file, and so has no digest, is among the gaps. */
        if (recording->flags & RECORDING_DAMAGED &&
            (recording->digest_high || recording->digest_low) &&
            !add_note(
                coverage,
                arena_printf(
                    &coverage->text,
                    "a recording of %s was cut short or damaged, and only a part of it is here: %s",
                    profile_text(profile, recording->host),
                    profile_text(profile, recording->problem)))) {
            return false;
        }
        if (coverage_blindness(profile, recording) == BLIND_CANNOT_SAMPLE &&
            !add_note(coverage, arena_printf(&coverage->text, "%s could not sample: %s",
                                             profile_text(profile, recording->host),
                                             profile_text(profile, recording->problem)))) {
            return false;
        }
    }
    if (!note_wild_values(profile, coverage, RECORDING_WILD_TIME, "timestamp") ||
        !note_wild_values(profile, coverage, RECORDING_WILD_PERIOD, "period")) {
        return false;
    }
    string_list_sort_unique(&coverage->notes);
    return true;
}

bool coverage_measure(const struct profile *profile, struct coverage *coverage, struct error *error)
{
    const struct recording_row *recordings = profile_rows(profile, TABLE_RECORDINGS);

    coverage->profile = profile;
    if (!list_hosts(profile, coverage) || !list_notes(profile, coverage) ||
        !list_missing_binaries(profile, coverage) || !list_losses(profile, coverage) ||
        !list_programs(profile, coverage) || !services_measure(coverage) ||
        !unjudged_measure(profile, &coverage->unjudged)) {
        coverage_release(coverage);
        return failure_memory(error);
    }
    for (size_t i = 0; i < profile_count(profile, TABLE_RECORDINGS); i++) {
        add_recording(profile, &recordings[i], coverage);
    }
    count_hosts(coverage);
    return true;
}

void coverage_release(struct coverage *coverage)
{
    free(coverage->hosts.items);
    free(coverage->host_by_name);
    free(coverage->missing_binaries.items);
    free(coverage->losses.items);
    row_set_release(&coverage->programs);
    row_set_release(&coverage->services);
    unjudged_release(&coverage->unjudged);
    free(coverage->notes.items);
    arena_release(&coverage->text);
    *coverage = (struct coverage){0};
}
