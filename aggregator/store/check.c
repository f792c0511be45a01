#include "aggregator/store/check.h"

#include <string.h>

#include "aggregator/store/damage.h"
#include "aggregator/store/ledger.h"
#include "aggregator/store/repair.h"
#include "aggregator/store/rollup.h"
#include "aggregator/store/stored_profile.h"

#define BRIEF_CHECK_LIMIT_BYTES (256 * MIB)

static bool run_integrity_check(struct store *store, const char *pragma, struct error *error)
{
    AUTO_STATEMENT struct statement check = statement_prepare(store, pragma);

    if (statement_next(&check) && strcmp(statement_text(&check, 0), "ok") != 0) {
        const char *fault = statement_text(&check, 0);
        const char *last_line = strrchr(fault, '\n');

        store->is_damaged = true;
        return failure(error, "%s: the database is damaged: %s", buffer_text(&store->path),
                       last_line ? last_line + 1 : fault);
    }
    return statement_check(&check, error);
}

bool store_check_pages(struct store *store, struct error *error)
{
    return run_integrity_check(store, "PRAGMA integrity_check(1)", error);
}

bool store_check_briefly(struct store *store, struct error *error)
{
    uint64_t pages;

    if (!store_number(store, "PRAGMA page_count", &pages, error)) {
        return false;
    }
    if (pages <= BRIEF_CHECK_LIMIT_BYTES / STORE_PAGE_BYTES) {
        return store_check_pages(store, error);
    }
    return run_integrity_check(store, "PRAGMA integrity_check(recordings)", error) &&
           run_integrity_check(store, "PRAGMA integrity_check(runs)", error);
}

static bool blob_equals(struct blob blob, const struct buffer *buffer)
{
    return blob.size == buffer->size && memcmp(blob.bytes, buffer_text(buffer), blob.size) == 0;
}

/* One that was deleted meanwhile passes. */
static bool verify_recording(struct store *store, uint64_t serial, enum upload_check depth,
                             struct error *error)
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
    if (profile.size == 0) {
        return failure(error, "its profile is not in the store");
    }
    if (!upload_info_read(profile.bytes, profile.size, depth, &info, error)) {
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

bool store_check_recordings(struct store *store, enum upload_check depth,
                            struct check_result *result, struct error *error)
{
    AUTO_ARRAY serial_list serials = {0};
    AUTO_STATEMENT struct statement query =
        statement_prepare(store, "SELECT serial FROM recordings ORDER BY serial");

    if (!statement_numbers(&query, &serials, error)) {
        return false;
    }
    result->recordings = serials.count;
    for (size_t i = 0; i < serials.count; i++) {
        struct error cause;

        if (verify_recording(store, serials.items[i], depth, &cause)) {
            continue;
        }
        if (cause.kind == ERROR_NO_MEMORY) {
            return failure_memory(error);
        }
        if (cause.kind == ERROR_TOO_NEW) {
            result->too_new++;
            continue;
        }
        if (store->is_damaged || sqlite3_errcode(store->database) == SQLITE_INTERRUPT) {
            *error = cause;
            return false;
        }
        if (!ARRAY_PUSH(&result->damaged_serials, serials.items[i])) {
            return failure_memory(error);
        }
        ledger_name_in_error(store, serials.items[i], &cause);
        if (!gaps_add(&result->damage, error, "%s", cause.message)) {
            return false;
        }
    }
    return true;
}

static bool read_rollup_header(struct store *store, uint64_t rollup, struct profile_header *header,
                               struct error *error)
{
    struct profile_file file;

    return stored_profile_open(store, IN_ROLLUPS, rollup, &file, error) &&
           profile_file_header(&file, header, error);
}

static bool verify_rollup(struct store *store, uint64_t rollup, bool *is_wrong, struct error *error)
{
    CLEANUP(buffer_release) struct buffer expected = {0};
    CLEANUP(profile_header_release) struct profile_header header = {0};
    AUTO_ROLLUP_MERGE struct rollup_merge stored = {0};
    AUTO_STATEMENT struct statement row = statement_prepare(
        store, "SELECT kind, recordings = (SELECT count(*) FROM recordings"
               " WHERE sharing_rollup = ?1 OR full_rollup = ?1) FROM rollups WHERE rollup = ?1");

    statement_bind_number(&row, rollup);
    if (!statement_next(&row)) {
        return statement_check(&row, error);
    }
    if (!read_rollup_header(store, rollup, &header, error)) {
        *is_wrong = error->kind != ERROR_TOO_NEW;
        return stored_profile_is_at_fault(store, error);
    }
    /* The stored one is encoded afresh, since another zstd may have compressed it. */
    stored.kind = statement_number(&row, 0) == ROLLUP_SHARING ? ROLLUP_SHARING : ROLLUP_FULL;
    if (!(ARRAY_PUSH(&stored.rollups, rollup) || failure_memory(error)) ||
        !rollup_merge_run(store, &stored, error)) {
        return false;
    }
    *is_wrong = !statement_number(&row, 1) || stored.unreadable_rollups.count > 0;
    /* A shard of another format saw the members otherwise. */
    if (*is_wrong || header.format != PROFILE_FORMAT) {
        return true;
    }
    if (!rollup_merge_members(store, rollup, stored.kind, &expected, error)) {
        return false;
    }
    /* One whose member is damaged is the last good copy of it, and is kept. */
    *is_wrong = expected.size > 0 &&
                !blob_equals((struct blob){stored.profile.bytes, stored.profile.size}, &expected);
    return true;
}

static bool check_rollups(struct store *store, bool drop_all, struct check_result *result,
                          struct error *error)
{
    AUTO_ARRAY serial_list rollups = {0};
    AUTO_STATEMENT struct statement query = statement_prepare(store, "SELECT rollup FROM rollups");

    if (!statement_numbers(&query, &rollups, error)) {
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
        if ((is_wrong || drop_all) &&
            !damage_note(store, &(serial_list){0}, &(serial_list){&rollups.items[i], 1, 1},
                         error)) {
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
           rollup_seal_due(store, &everything, &result->sealed_rollups, error) &&
           rollup_renew(store, ROLLUP_SHARING, &everything, &result->sealed_rollups, error) &&
           rollup_renew(store, ROLLUP_FULL, &everything, &result->sealed_rollups, error);
}

static bool check_everything(struct store *store, bool rebuild_all, struct check_result *result,
                             struct error *error)
{
    /* Writing to a database whose pages are damaged could only make it worse. */
    if (!store_check_pages(store, error) ||
        !store_check_recordings(store, UPLOAD_CHECK_ALL_ROWS, result, error) ||
        !store_execute(store, "DELETE FROM damaged", error) ||
        !damage_note(store, &result->damaged_serials, &(serial_list){0}, error) ||
        !check_rollups(store, rebuild_all, result, error)) {
        return false;
    }
    return (!rebuild_all && result->wrong_rollups == 0) || rebuild_rollups(store, result, error);
}

void check_result_release(struct check_result *result)
{
    gaps_release(&result->damage);
    free(result->damaged_serials.items);
    memset(result, 0, sizeof(*result));
}

bool store_check_and_repair(const char *folder, bool rebuild_all, struct buffer *repair_summary,
                            struct check_result *result, struct error *error)
{
    AUTO_STORE struct store store = {0};

    if (store_open(&store, folder, STORE_EXISTING, NULL, error) &&
        check_everything(&store, rebuild_all, result, error)) {
        return true;
    }
    if (!store.is_damaged) {
        return false;
    }
    store_close(&store);
    check_result_release(result);
    return repair_or_request(folder, repair_summary, error) &&
           store_open(&store, folder, STORE_EXISTING, NULL, error) &&
           check_everything(&store, rebuild_all, result, error);
}
