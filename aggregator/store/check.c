#include "aggregator/store/check.h"

#include <string.h>

#include "aggregator/store/rollup.h"
#include "aggregator/store/sum.h"

bool store_check_pages(struct store *store, struct error *error)
{
    AUTO_STATEMENT struct statement check = statement_prepare(store, "PRAGMA integrity_check(1)");

    if (statement_next(&check) && strcmp(statement_text(&check, 0), "ok") != 0) {
        const char *fault = statement_text(&check, 0);
        const char *last_line = strrchr(fault, '\n');

        return failure(error, "%s: the database is damaged: %s", buffer_text(&store->path),
                       last_line ? last_line + 1 : fault);
    }
    return statement_check(&check, error);
}

static bool read_numbers(struct statement *query, serial_list *numbers, struct error *error)
{
    while (statement_next(query)) {
        if (!ARRAY_PUSH(numbers, statement_number(query, 0))) {
            return failure_memory(error);
        }
    }
    return statement_check(query, error);
}

static bool blob_equals(struct blob blob, const struct buffer *buffer)
{
    return blob.size == buffer->size && memcmp(blob.bytes, buffer_text(buffer), blob.size) == 0;
}

/* One that was deleted meanwhile passes. */
static bool verify_recording(struct store *store, uint64_t serial, struct error *error)
{
    AUTO_UPLOAD_INFO struct upload_info info = {0};
    AUTO_STATEMENT struct statement row = statement_prepare(
        store, "SELECT id_high, id_low, digest_high, digest_low, host, labels, filed_ns, profile"
               " FROM recordings LEFT JOIN profiles USING (serial) WHERE serial = ?");

    statement_bind_number(&row, serial);
    if (!statement_next(&row)) {
        return statement_check(&row, error);
    }
    struct blob profile = statement_blob(&row, 7);
    if (!upload_info_read(profile.bytes, profile.size, UPLOAD_CHECK_ALL_ROWS, &info, error)) {
        return false;
    }
    struct fingerprint id = {statement_number(&row, 0), statement_number(&row, 1)};
    struct fingerprint digest = {statement_number(&row, 2), statement_number(&row, 3)};
    bool agrees = fingerprint_compare(id, info.id) == 0 &&
                  fingerprint_compare(digest, info.digest) == 0 &&
                  strcmp(statement_text(&row, 4), info.host) == 0 &&
                  blob_equals(statement_blob(&row, 5), &info.labels) &&
                  (info.start_ns == 0 || info.start_ns == statement_number(&row, 6));
    return agrees || failure(error, "its profile does not match its entry in the ledger");
}

static bool check_ledger(struct store *store, struct check_result *result, struct error *error)
{
    AUTO_ARRAY serial_list serials = {0};
    AUTO_STATEMENT struct statement query =
        statement_prepare(store, "SELECT serial FROM recordings ORDER BY serial");

    if (!read_numbers(&query, &serials, error)) {
        return false;
    }
    result->recordings = serials.count;
    for (size_t i = 0; i < serials.count; i++) {
        struct error cause;

        if (verify_recording(store, serials.items[i], &cause)) {
            continue;
        }
        if (cause.kind == ERROR_NO_MEMORY) {
            return failure_memory(error);
        }
        ledger_name_in_error(store, serials.items[i], &cause);
        if (!gaps_add(&result->damage, error, "%s", cause.message)) {
            return false;
        }
    }
    return true;
}

/* Encodes the merge of these stored profiles, or leaves `out` empty if any is unreadable. */
static bool encode_merge(struct store *store, enum rollup_kind kind, enum stored_in place,
                         const serial_list *numbers, struct buffer *out, struct error *error)
{
    AUTO_SUM struct stored_sum sum = {.needs = rollup_contents(kind)};
    bool added = true;

    for (size_t i = 0; added && i < numbers->count; i++) {
        if (!sum_add(&sum, store, place, numbers->items[i], &added, error)) {
            return false;
        }
    }
    return !added || sum_encode(&sum, out, error);
}

/* The stored one is encoded afresh, since another zstd may have compressed it. */
static bool verify_rollup(struct store *store, uint64_t rollup, bool *is_wrong, struct error *error)
{
    CLEANUP(buffer_release) struct buffer stored = {0};
    CLEANUP(buffer_release) struct buffer expected = {0};
    AUTO_ARRAY serial_list members = {0};
    AUTO_STATEMENT struct statement row =
        statement_prepare(store, "SELECT kind, recordings FROM rollups WHERE rollup = ?");
    AUTO_STATEMENT struct statement query = statement_prepare(
        store, "SELECT serial FROM recordings WHERE sharing_rollup = ?1 OR full_rollup = ?1");

    statement_bind_number(&row, rollup);
    statement_bind_number(&query, rollup);
    if (!statement_next(&row)) {
        return statement_check(&row, error);
    }
    enum rollup_kind kind =
        statement_number(&row, 0) == ROLLUP_SHARING ? ROLLUP_SHARING : ROLLUP_FULL;
    if (!read_numbers(&query, &members, error) ||
        !encode_merge(store, kind, IN_ROLLUPS, &(serial_list){&rollup, 1, 1}, &stored, error) ||
        !encode_merge(store, kind, IN_LEDGER, &members, &expected, error)) {
        return false;
    }
    /* One whose member is damaged is the last good copy of it, and is kept if it decodes. */
    *is_wrong =
        stored.size == 0 || statement_number(&row, 1) != members.count ||
        (expected.size > 0 && !blob_equals((struct blob){stored.bytes, stored.size}, &expected));
    return true;
}

static bool drop_rollup(struct store *store, uint64_t rollup, struct error *error)
{
    AUTO_STATEMENT struct statement delete =
        statement_prepare(store, "DELETE FROM rollups WHERE rollup = ?");

    statement_bind_number(&delete, rollup);
    return store_begin_writing(store, error) &&
           store_end(store, statement_run(&delete, error), error);
}

static bool check_rollups(struct store *store, bool drop_all, struct check_result *result,
                          struct error *error)
{
    AUTO_ARRAY serial_list rollups = {0};
    AUTO_STATEMENT struct statement query = statement_prepare(store, "SELECT rollup FROM rollups");

    if (!read_numbers(&query, &rollups, error)) {
        return false;
    }
    result->rollups = rollups.count;
    for (size_t i = 0; i < rollups.count; i++) {
        bool is_wrong = false;

        if (!store_begin_reading(store, error) ||
            !store_end(store, verify_rollup(store, rollups.items[i], &is_wrong, error), error)) {
            return false;
        }
        result->wrong_rollups += is_wrong ? 1 : 0;
        if ((is_wrong || drop_all) && !drop_rollup(store, rollups.items[i], error)) {
            return false;
        }
    }
    return true;
}

static bool rebuild_rollups(struct store *store, struct check_result *result, struct error *error)
{
    static const char clear_dangling_rollups[] =
        "UPDATE recordings SET sharing_rollup = 0"
        " WHERE sharing_rollup != 0 AND sharing_rollup NOT IN (SELECT rollup FROM rollups);"
        "UPDATE recordings SET full_rollup = 0"
        " WHERE full_rollup != 0 AND full_rollup NOT IN (SELECT rollup FROM rollups);";
    const struct rollup_policy everything = {
        .batch = DEFAULT_ROLLUP_BATCH, .quiet_before_ns = UINT64_MAX, .deadline_ns = UINT64_MAX};

    return store_begin_writing(store, error) &&
           store_end(store, store_execute(store, clear_dangling_rollups, error), error) &&
           rollup_seal_due(store, ROLLUP_SHARING, &everything, &result->sealed_rollups, error) &&
           rollup_seal_due(store, ROLLUP_FULL, &everything, &result->sealed_rollups, error);
}

bool store_check(struct store *store, bool rebuild_all, struct check_result *result,
                 struct error *error)
{
    /* Writing to a database whose pages are damaged could only make it worse. */
    if (!store_check_pages(store, error)) {
        return failure_within(error, "restore a backup, or drain this shard");
    }
    if (!check_ledger(store, result, error) || !check_rollups(store, rebuild_all, result, error)) {
        return false;
    }
    return (!rebuild_all && result->wrong_rollups == 0) || rebuild_rollups(store, result, error);
}
