#include "common/profile/sum.h"

#include <inttypes.h>

#include "common/profile/codec.h"
#include "common/profile/instances.h"
#include "common/profile/narrow_hists.h"

#define FIRST_COMPACTION_BYTES (UINT64_C(32) << 20)

enum {
    RESERVED_PARTS = 12,
    RESERVED_ROWS = 1 << 18,
};

uint64_t profile_sum_bytes(const struct profile_sum *sum)
{
    uint64_t words = 0;

    for (enum table_id table = 0; sum->profile && table < TABLE_COUNT; table++) {
        words += sum->profile->tables[table].count * sum->profile->tables[table].row_words;
    }
    return words * sizeof(uint64_t);
}

/* Surplus instances pile up until they are pruned, so do that whenever the sum has doubled. */
static bool keep_compact(struct profile_sum *sum, struct error *error)
{
    if (profile_sum_bytes(sum) < max_u64(2 * sum->compacted_bytes, FIRST_COMPACTION_BYTES)) {
        return true;
    }
    if (!profile_prune_instances(sum->profile, error)) {
        return false;
    }
    sum->compacted_bytes = profile_sum_bytes(sum);
    return sum->compacted_bytes <= sum->memory_limit_bytes / 2 ||
           failure_refused(error,
                           "the result would pass the limit of %" PRIu64 " MiB: select fewer "
                           "recordings, or sort by fewer keys",
                           sum->memory_limit_bytes >> 20);
}

/* Growing step by step copies a table several times. A guess that is too high costs little. */
static bool reserve_rows(const struct profile_sum *sum)
{
    size_t factor = min_u64(sum->expected_parts / 2, RESERVED_PARTS);

    for (enum table_id table = 0; factor > 1 && table < TABLE_COUNT; table++) {
        struct row_set *rows = &sum->profile->tables[table];

        if (rows->count > 0 &&
            !row_set_reserve(rows, min_u64(rows->count * factor, RESERVED_ROWS))) {
            return false;
        }
    }
    return true;
}

bool profile_sum_add(struct profile_sum *sum, struct profile **part, struct error *error)
{
    AUTO_PROFILE struct profile *added = TAKE(*part);

    if (sum->needs.dimensions & DIMENSION_HOST && !added->is_part) {
        profile_assume_host(added);
    }
    if (!sum->profile) {
        sum->profile = TAKE(added);
        return reserve_rows(sum) || failure_memory(error);
    }
    return narrow_hists_match(sum->profile, added, error) &&
           (added->is_part ? profile_merge_part : profile_merge)(sum->profile, added, error) &&
           keep_compact(sum, error);
}

bool profile_sum_take(struct profile_sum *sum, struct profile **profile, struct error *error)
{
    if (!sum->profile) {
        sum->profile = profile_new(sum->needs);
    }
    if (!sum->profile) {
        return failure_memory(error);
    }
    if (!sum->profile->finished && !profile_finish(sum->profile, error)) {
        return false;
    }
    *profile = TAKE(sum->profile);
    return true;
}

void profile_sum_release(struct profile_sum *sum)
{
    profile_free(TAKE(sum->profile));
}

void profile_sums_init(struct profile_sums *sums, struct profile_needs needs, size_t count)
{
    sums->count = count;
    for (size_t i = 0; i < count; i++) {
        sums->of_worker[i] =
            (struct profile_sum){.needs = needs, .memory_limit_bytes = PROFILE_MEMORY_LIMIT_BYTES};
    }
}

bool profile_sums_take(struct profile_sums *sums, struct profile **profile, struct error *error)
{
    for (size_t i = 1; i < sums->count; i++) {
        struct profile **part = &sums->of_worker[i].profile;

        if (*part && !profile_sum_add(&sums->of_worker[0], part, error)) {
            return false;
        }
    }
    return profile_sum_take(&sums->of_worker[0], profile, error);
}

void profile_sums_release(struct profile_sums *sums)
{
    for (size_t i = 0; i < sums->count; i++) {
        profile_sum_release(&sums->of_worker[i]);
    }
}
