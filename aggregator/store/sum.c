#include "aggregator/store/sum.h"

#include <inttypes.h>

#include "common/cluster/limits.h"

#define FIRST_COMPACTION_BYTES (64 * MIB)

uint64_t sum_bytes(const struct stored_sum *sum)
{
    uint64_t words = 0;

    for (enum table_id table = 0; sum->profile && table < TABLE_COUNT; table++) {
        words += sum->profile->tables[table].count * sum->profile->tables[table].row_words;
    }
    return words * sizeof(uint64_t);
}

/* Surplus instances pile up until a profile is finished, so finish it whenever it has doubled. */
static bool keep_compact(struct stored_sum *sum, struct error *error)
{
    if (sum_bytes(sum) < max_u64(2 * sum->compacted_bytes, FIRST_COMPACTION_BYTES)) {
        return true;
    }
    if (!profile_finish(sum->profile, error)) {
        return false;
    }
    sum->compacted_bytes = sum_bytes(sum);
    return sum->compacted_bytes <= MERGE_MEMORY_LIMIT_BYTES / 2 ||
           failure_usage(error,
                         "the answer would pass the limit of %" PRIu64 " MiB: select fewer "
                         "recordings, or sort by fewer keys",
                         MERGE_MEMORY_LIMIT_BYTES / MIB);
}

static bool merge_part(struct stored_sum *sum, struct profile **part, struct error *error)
{
    if (sum->needs.dimensions & DIMENSION_HOST) {
        profile_assume_host(*part);
    }
    if (!sum->profile) {
        sum->profile = TAKE(*part);
        return true;
    }
    return profile_merge(sum->profile, *part, error) && keep_compact(sum, error);
}

bool sum_add(struct stored_sum *sum, struct store *store, enum stored_in place, uint64_t number,
             bool *added, struct error *error)
{
    AUTO_PROFILE struct profile *part = NULL;
    AUTO_STATEMENT struct statement query = statement_prepare(
        store, place == IN_LEDGER ? "SELECT profile FROM profiles WHERE serial = ?"
                                  : "SELECT profile FROM rollups WHERE rollup = ?");

    *added = false;
    statement_bind_number(&query, number);
    if (!statement_next(&query)) {
        bool is_damaged = sqlite3_errcode(store->database) == SQLITE_CORRUPT;

        error_set(error, ERROR_FAILED, "its profile is not in the store");
        return statement_check(&query, error) || is_damaged;
    }
    struct blob blob = statement_blob(&query, 0);
    uint64_t limit = place == IN_LEDGER ? UPLOAD_MEMORY_LIMIT_BYTES : MERGE_MEMORY_LIMIT_BYTES;
    if (!profile_decode(blob.bytes, blob.size, sum->needs, limit, &part, error)) {
        return error->kind != ERROR_NO_MEMORY;
    }
    *added = true;
    return merge_part(sum, &part, error);
}

bool sum_encode(struct stored_sum *sum, struct buffer *out, struct error *error)
{
    if (!sum->profile) {
        sum->profile = profile_new(sum->needs);
    }
    if (!sum->profile) {
        return failure_memory(error);
    }
    return profile_finish(sum->profile, error) &&
           profile_encode(sum->profile, COMPRESS_FAST, out, error);
}

void sum_release(struct stored_sum *sum)
{
    profile_free(TAKE(sum->profile));
}
