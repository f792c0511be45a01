#include "reporter/hunt/coverage.h"

#include <string.h>

#include "reporter/hunt/finding_id.h"

/* perf stat output was never meant to show sharing, so it is no part of the coverage. */
static bool is_counts_only(const struct recording_row *recording)
{
    return (recording->flags & RECORDING_COUNTS_ONLY) != 0;
}

const char *coverage_blindness(const struct profile *profile, const struct recording_row *recording)
{
    if (recording->flags & RECORDING_CANNOT_SAMPLE) {
        return recording->problem ? profile_text(profile, recording->problem) : "could not record";
    }
    if (recording->samples == 0 || is_counts_only(recording)) {
        return "no samples";
    }
    if (recording->sampler == SAMPLER_OTHER || recording->sampler >= SAMPLER_COUNT) {
        return "no memory events, and no timer with registers";
    }
    if (recording->usable_samples == 0) {
        return "no sample has a data address";
    }
    if (recording->sampler == SAMPLER_TIMER) {
        return NULL;
    }
    if (recording->counts.loads == 0) {
        return "no loads were sampled";
    }
    if (recording->counts.contended == 0 && c2c_counts_total_loads(&recording->counts) == 0) {
        return "the loads do not say where their data came from";
    }
    return NULL;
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
        coverage->host_by_name[recordings[i].host] |= !is_counts_only(&recordings[i]);
    }
    for (string_id id = 0; id < id_count; id++) {
        if (!coverage->host_by_name[id]) {
            continue;
        }
        const char *name = id ? profile_text(profile, id) : "(unnamed host)";
        if (!ARRAY_PUSH(&coverage->hosts,
                        (struct host){.name = name, .key = finding_id_host_key(name)})) {
            return false;
        }
        coverage->host_by_name[id] = (uint32_t)coverage->hosts.count;
    }
    return true;
}

static void add_recording(const struct profile *profile, const struct recording_row *recording,
                          struct coverage *coverage)
{
    struct host *host = &coverage->hosts.items[coverage->host_by_name[recording->host] - 1];
    const char *blindness = coverage_blindness(profile, recording);

    coverage->recordings++;
    coverage->samples = add_saturating(coverage->samples, recording->samples);
    coverage->lost_samples = add_saturating(coverage->lost_samples, recording->lost_samples);
    if (recording->start_ns) {
        uint64_t first = coverage->first_ns ? coverage->first_ns : UINT64_MAX;

        coverage->first_ns = min_u64(first, recording->start_ns);
        coverage->last_ns = max_u64(coverage->last_ns, recording->start_ns);
    }
    if (blindness) {
        host->blindness = blindness;
        return;
    }
    coverage->usable_samples = add_saturating(coverage->usable_samples, recording->usable_samples);
    coverage->recorded_ns = add_saturating(coverage->recorded_ns, recording->duration_ns);
    if (recording->sampler == SAMPLER_TIMER) {
        host->inferred = true;
        coverage->cpu_time_ns = add_saturating(coverage->cpu_time_ns, recording->cpu_time_ns);
    } else {
        host->measured = true;
        host->sampled_stores |= recording->counts.stores > 0;
    }
}

static void count_hosts(struct coverage *coverage)
{
    for (size_t i = 0; i < coverage->hosts.count; i++) {
        struct host *host = &coverage->hosts.items[i];

        if (host->measured || host->inferred) {
            host->blindness = NULL;
        }
        coverage->measured_hosts += host->measured;
        coverage->inferred_hosts += host->inferred;
        coverage->blind_hosts += host->blindness != NULL;
        coverage->storeless_hosts += host->measured && !host->sampled_stores;
    }
}

static int compare_missing_binaries(const void *left, const void *right)
{
    const struct missing_binary *a = left;
    const struct missing_binary *b = right;
    int order = compare_u64(b->samples, a->samples);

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
};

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
    for (size_t i = 0; i < builds.count; i++) {
        const struct build_sum *build = row_set_at(&builds, i);
        struct missing_binary missing = {
            .name = build->name ? profile_text(profile, build->name) : "[unknown]",
            .path = profile_text(profile, build->path),
            .build_id = profile_text(profile, build->build_id),
            .problem = build->problem ? profile_text(profile, build->problem)
                                      : "no symbol covers these addresses",
            .samples = build->samples,
            .recordings = build->recordings,
        };

        if (!ARRAY_PUSH(&coverage->missing_binaries, missing)) {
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
    const struct binary_row *binaries = profile_rows(profile, TABLE_BINARIES);

    coverage->programs = ROW_SET_OF(struct program, recordings);
    for (size_t i = 0; i < profile_count(profile, TABLE_BINARIES); i++) {
        const struct binary_row *binary = &binaries[i];

        if (coverage_blindness(profile,
                               profile_row(profile, TABLE_RECORDINGS, binary->recording))) {
            continue;
        }
        uint64_t key = finding_id_program_key(profile_text(profile, binary->name));
        struct program *program = row_set_upsert(&coverage->programs, &key);
        if (!program) {
            return false;
        }
        program->recordings[insight_of(binary)]++;
    }
    return true;
}

const struct program *coverage_program(const struct coverage *coverage, const char *name)
{
    uint64_t key = finding_id_program_key(name);

    return row_set_find(&coverage->programs, &key);
}

bool coverage_measure(const struct profile *profile, struct coverage *coverage, struct error *error)
{
    const struct recording_row *recordings = profile_rows(profile, TABLE_RECORDINGS);

    if (!list_hosts(profile, coverage) || !list_missing_binaries(profile, coverage) ||
        !list_losses(profile, coverage) || !list_programs(profile, coverage)) {
        coverage_release(coverage);
        return failure_memory(error);
    }
    for (size_t i = 0; i < profile_count(profile, TABLE_RECORDINGS); i++) {
        if (!is_counts_only(&recordings[i])) {
            add_recording(profile, &recordings[i], coverage);
        }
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
    *coverage = (struct coverage){0};
}
