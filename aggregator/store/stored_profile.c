#include "aggregator/store/stored_profile.h"

#include "common/cluster/limits.h"

static void close_blob(sqlite3_blob **blob)
{
    (void)sqlite3_blob_close(*blob);
}

/* SQLite gives a plain error for a row that is not there. */
static bool check_result(struct store *store, int result, struct error *error)
{
    store_note_result(store, result);
    store->has_failed_read =
        result != SQLITE_OK && result != SQLITE_ERROR && result != SQLITE_CORRUPT;
    if (result == SQLITE_NOMEM) {
        return failure_memory(error);
    }
    if (store->has_failed_read) {
        return failure(error, "%s: %s", buffer_text(&store->path), sqlite3_errstr(result));
    }
    return result == SQLITE_OK || failure(error, "its profile is not in the store");
}

static bool open_blob(struct store *store, enum stored_in place, uint64_t number,
                      sqlite3_blob **blob, struct error *error)
{
    const char *table = place == IN_LEDGER ? "profiles" : "rollups";

    return check_result(
        store,
        sqlite3_blob_open(store->database, "main", table, "profile", (int64_t)number, 0, blob),
        error);
}

static bool read_blob(const struct profile_file *file, enum stored_in place, uint64_t offset,
                      void *bytes, size_t size, struct error *error)
{
    struct store *store = (struct store *)file->source;
    CLEANUP(close_blob) sqlite3_blob *blob = NULL;

    return open_blob(store, place, file->number, &blob, error) &&
           check_result(store, sqlite3_blob_read(blob, bytes, (int)size, (int)offset), error);
}

static bool read_ledger(const struct profile_file *file, uint64_t offset, void *bytes, size_t size,
                        struct error *error)
{
    return read_blob(file, IN_LEDGER, offset, bytes, size, error);
}

static bool read_rollup(const struct profile_file *file, uint64_t offset, void *bytes, size_t size,
                        struct error *error)
{
    return read_blob(file, IN_ROLLUPS, offset, bytes, size, error);
}

bool stored_profile_open(struct store *store, enum stored_in place, uint64_t number,
                         struct profile_file *file, struct error *error)
{
    CLEANUP(close_blob) sqlite3_blob *blob = NULL;

    if (!open_blob(store, place, number, &blob, error)) {
        return false;
    }
    *file = (struct profile_file){
        .read = place == IN_LEDGER ? read_ledger : read_rollup,
        .source = store,
        .number = number,
        .size = (uint64_t)sqlite3_blob_bytes(blob),
        .memory_limit = place == IN_LEDGER ? UPLOAD_MEMORY_LIMIT_BYTES : MERGE_MEMORY_LIMIT_BYTES,
    };
    return true;
}

bool stored_profile_is_at_fault(const struct store *store, const struct error *error)
{
    return !store->has_failed_read && (error->kind == ERROR_FAILED || error->kind == ERROR_TOO_NEW);
}
