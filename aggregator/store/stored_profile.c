#include "aggregator/store/stored_profile.h"

#include "common/cluster/limits.h"

struct profile_sum stored_profile_sum(struct profile_needs needs)
{
    return (struct profile_sum){.needs = needs, .memory_limit_bytes = MERGE_MEMORY_LIMIT_BYTES};
}

bool stored_profile_read(struct store *store, enum stored_in place, uint64_t number,
                         struct profile_needs needs, uint32_t reader_format,
                         struct profile **profile, struct error *error)
{
    AUTO_STATEMENT struct statement query = statement_prepare(
        store, place == IN_LEDGER ? "SELECT profile FROM profiles WHERE serial = ?"
                                  : "SELECT profile FROM rollups WHERE rollup = ?");

    *profile = NULL;
    statement_bind_number(&query, number);
    if (!statement_next(&query)) {
        bool is_damaged = sqlite3_errcode(store->database) == SQLITE_CORRUPT;

        error_set(error, ERROR_FAILED, "its profile is not in the store");
        return statement_check(&query, error) || is_damaged;
    }
    struct blob blob = statement_blob(&query, 0);
    uint64_t limit = place == IN_LEDGER ? UPLOAD_MEMORY_LIMIT_BYTES : MERGE_MEMORY_LIMIT_BYTES;
    if (!profile_decode(blob.bytes, blob.size, needs, limit, profile, error)) {
        return error->kind != ERROR_NO_MEMORY;
    }
    uint32_t required_format = profile_required_format(blob.bytes, blob.size);
    if (required_format > reader_format) {
        profile_free(TAKE(*profile));
        error_set(error, ERROR_TOO_NEW,
                  "profile format %u is newer than the reporter, which reads up to %u: upgrade it",
                  required_format, reader_format);
    }
    return true;
}

bool stored_profile_encode(struct profile_sum *sum, uint32_t reader_format, struct buffer *out,
                           struct error *error)
{
    AUTO_PROFILE struct profile *profile = NULL;

    return profile_sum_take(sum, &profile, error) &&
           profile_encode_for(profile, reader_format, COMPRESS_FAST, out, error);
}
