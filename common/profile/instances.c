#include "common/profile/instances.h"

#include "common/util/array.h"

struct instance_block {
    row_id recording;
    uint64_t block;
};

static int compare_instances(const void *left, const void *right, void *profile)
{
    const struct instance_row *a = left;
    const struct instance_row *b = right;
    const struct recording_row *of_a = profile_row(profile, TABLE_RECORDINGS, a->recording);
    const struct recording_row *of_b = profile_row(profile, TABLE_RECORDINGS, b->recording);
    const uint64_t order[][2] = {
        {a->line, b->line},           {b->counts.contended, a->counts.contended},
        {b->stalls, a->stalls},       {of_a->id_high, of_b->id_high},
        {of_a->id_low, of_b->id_low}, {a->block, b->block},
        {a->half, b->half},
    };

    for (size_t i = 0; i < LENGTH_OF(order); i++) {
        if (order[i][0] != order[i][1]) {
            return compare_u64(order[i][0], order[i][1]);
        }
    }
    return 0;
}

static bool prune_table(struct profile *profile, enum table_id table, struct row_set *kept_blocks)
{
    struct row_set *set = &profile->tables[table];
    struct instance_row *instances = (struct instance_row *)set->words;
    size_t kept = 0;

    if (set->count == 0) {
        return true;
    }
    qsort_r(instances, set->count, sizeof(*instances), compare_instances, profile);
    row_set_drop_index(set);
    for (size_t i = 0; i < set->count; i++) {
        if (kept >= KEPT_INSTANCES_PER_LINE &&
            instances[kept - KEPT_INSTANCES_PER_LINE].line == instances[i].line) {
            continue;
        }
        struct instance_block block = {instances[i].recording, instances[i].block};
        if (!row_set_upsert(kept_blocks, &block)) {
            return false;
        }
        instances[kept++] = instances[i];
    }
    set->count = kept;
    return true;
}

static void prune_accesses(struct row_set *set, const struct row_set *kept_blocks)
{
    struct instance_access_row *accesses = (struct instance_access_row *)set->words;
    size_t kept = 0;

    for (size_t i = 0; i < set->count; i++) {
        struct instance_block block = {accesses[i].recording, accesses[i].block};

        if (!accesses[i].minor && row_set_find(kept_blocks, &block)) {
            accesses[kept++] = accesses[i];
        }
    }
    set->count = kept;
    row_set_drop_index(set);
}

/* A function that only dropped rows refer to goes too, so no least start would be the same in every
 * grouping. */
static void forget_symbol_starts(struct row_set *functions)
{
    for (size_t i = 0; i < functions->count; i++) {
        ((struct function_row *)row_set_at(functions, i))->start = 0;
    }
}

bool profile_prune_instances(struct profile *profile, struct error *error)
{
    CLEANUP(row_set_release) struct row_set kept_blocks = row_set_empty(2, 2);

    if (!profile_is_of_several(profile)) {
        return true;
    }
    if (!prune_table(profile, TABLE_INSTANCES, &kept_blocks) ||
        !prune_table(profile, TABLE_DOUBLE_INSTANCES, &kept_blocks)) {
        return failure_memory(error);
    }
    prune_accesses(&profile->tables[TABLE_INSTANCE_ACCESSES], &kept_blocks);
    forget_symbol_starts(&profile->tables[TABLE_FUNCTIONS]);
    return true;
}
