#include "reporter/hunt/build_index.h"

#include <string.h>
#include <xxhash.h>

#include "common/profile/finding_id.h"

struct indexed_program {
    uint64_t program;
    uint64_t evidence;
    /* Values */
    uint64_t first; /* in `by_program` */
    uint64_t count;
};

struct program_on_host {
    uint64_t program;
    uint64_t evidence;
    uint64_t host;
    /* Values */
    uint64_t build_count;
    uint64_t last_build; /* its index in `builds` */
};

static uint64_t hash_build_id(const char *build_id)
{
    return XXH3_64bits(build_id, strlen(build_id));
}

/* 0 is unknown, and never the earlier. */
static uint64_t earlier_of(uint64_t a_ns, uint64_t b_ns)
{
    return a_ns && b_ns ? min_u64(a_ns, b_ns) : max_u64(a_ns, b_ns);
}

/* `pairs` holds each build and host that were already counted. */
static bool add_host(struct build_index *index, struct row_set *pairs, struct indexed_build *build,
                     uint64_t host)
{
    size_t known_pairs = pairs->count;
    size_t number = row_set_index_of(&index->builds, build);

    if (!row_set_upsert(pairs, (uint64_t[]){number, host})) {
        return false;
    }
    if (pairs->count == known_pairs) {
        return true;
    }
    struct program_on_host *on_host =
        row_set_upsert(&index->hosts, (uint64_t[]){build->program, build->evidence, host});
    if (!on_host) {
        return false;
    }
    on_host->build_count++;
    on_host->last_build = number;
    build->hosts++;
    return true;
}

static bool add_binary(struct build_index *index, struct row_set *pairs,
                       const struct coverage *coverage, const struct binary_row *binary)
{
    const struct profile *profile = coverage->profile;
    const struct recording_row *recording =
        profile_row(profile, TABLE_RECORDINGS, binary->recording);
    const uint64_t key[] = {finding_id_program_key(profile_text(profile, binary->name)),
                            coverage_evidence_of(recording),
                            hash_build_id(profile_text(profile, binary->build_id))};
    struct indexed_build *build = row_set_upsert(&index->builds, key);

    if (!build) {
        return false;
    }
    build->build_id = binary->build_id;
    build->path = build->path && build->path < binary->path ? build->path : binary->path;
    build->first_seen_ns = earlier_of(build->first_seen_ns, recording->start_ns);
    /* One build can be mapped from two paths in one recording. */
    if (build->last_recording != binary->recording && recording->sampler < SAMPLER_COUNT) {
        uint64_t *recorded_ns = &build->recorded_ns[debug_level_of(binary)][recording->sampler];

        *recorded_ns = add_saturating(*recorded_ns, recording_row_sampled_ns(recording));
        build->last_recording = binary->recording;
    }
    return add_host(index, pairs, build, coverage->host_by_name[recording->host] - 1);
}

static bool group_by_program(struct build_index *index)
{
    size_t first = 0;

    index->by_program = array_new(index->builds.count, sizeof(const struct indexed_build *));
    if (!index->by_program) {
        return false;
    }
    for (size_t i = 0; i < index->builds.count; i++) {
        struct indexed_build *build = row_set_at(&index->builds, i);
        struct indexed_program *program = row_set_upsert(&index->programs, build);

        if (!program) {
            return false;
        }
        build->position = program->count++;
    }
    for (size_t i = 0; i < index->programs.count; i++) {
        struct indexed_program *program = row_set_at(&index->programs, i);

        program->first = first;
        first += program->count;
    }
    for (size_t i = 0; i < index->builds.count; i++) {
        const struct indexed_build *build = row_set_at(&index->builds, i);
        const struct indexed_program *program = row_set_find(&index->programs, build);

        index->by_program[program->first + build->position] = build;
    }
    return true;
}

bool build_index_make(const struct coverage *coverage, struct build_index *index,
                      struct error *error)
{
    CLEANUP(row_set_release) struct row_set pairs = row_set_empty(2, 2);
    const struct profile *profile = coverage->profile;
    const struct binary_row *binaries = profile_rows(profile, TABLE_BINARIES);
    bool is_usable = false;

    *index = (struct build_index){
        .builds = ROW_SET_OF(struct indexed_build, build_id),
        .programs = ROW_SET_OF(struct indexed_program, first),
        .hosts = ROW_SET_OF(struct program_on_host, build_count),
        .since_ns = coverage->first_ns,
    };
    for (size_t i = 0; i < profile_count(profile, TABLE_BINARIES); i++) {
        row_id id = binaries[i].recording;

        if (i == 0 || id != binaries[i - 1].recording) {
            is_usable = id && coverage_blindness(
                                  profile, profile_row(profile, TABLE_RECORDINGS, id)) == BLIND_NOT;
        }
        if (is_usable && !add_binary(index, &pairs, coverage, &binaries[i])) {
            return failure_memory(error);
        }
    }
    return group_by_program(index) || failure_memory(error);
}

void build_index_release(struct build_index *index)
{
    row_set_release(&index->builds);
    row_set_release(&index->programs);
    row_set_release(&index->hosts);
    free(index->by_program);
    *index = (struct build_index){0};
}

void build_index_add_history(struct build_index *index, const struct build_index *earlier)
{
    index->since_ns = earlier_of(index->since_ns, earlier->since_ns);
    for (size_t i = 0; i < index->builds.count; i++) {
        struct indexed_build *build = row_set_at(&index->builds, i);

        /* Binaries with no build-id cannot be told to be the same. */
        for (uint64_t evidence = 0; build->build_id && evidence < EVIDENCE_COUNT; evidence++) {
            const struct indexed_build *before = row_set_find(
                &earlier->builds, (uint64_t[]){build->program, evidence, build->id_hash});

            if (before) {
                build->first_seen_ns = earlier_of(build->first_seen_ns, before->first_seen_ns);
            }
        }
    }
}

struct program_builds build_index_of_program(const struct build_index *index, uint64_t program,
                                             enum evidence evidence)
{
    const struct indexed_program *found =
        row_set_find(&index->programs, (uint64_t[]){program, evidence});

    return found ? (struct program_builds){&index->by_program[found->first], found->count}
                 : (struct program_builds){0};
}

const struct indexed_build *build_index_find(const struct build_index *index, uint64_t program,
                                             enum evidence evidence, const char *build_id)
{
    return row_set_find(&index->builds, (uint64_t[]){program, evidence, hash_build_id(build_id)});
}

const struct indexed_build *build_index_sole_on_host(const struct build_index *index,
                                                     uint64_t program, enum evidence evidence,
                                                     size_t host)
{
    const struct program_on_host *on_host =
        row_set_find(&index->hosts, (uint64_t[]){program, evidence, host});

    return on_host && on_host->build_count == 1 ? row_set_at(&index->builds, on_host->last_build)
                                                : NULL;
}
