#include "aggregator/store/damage.h"

#include "aggregator/store/archive_queue.h"
#include "aggregator/store/ledger.h"

static const char mark_as_damaged[] =
    "INSERT OR IGNORE INTO damaged SELECT serial FROM recordings WHERE serial = ?";

bool damage_check(struct store *store, uint64_t serial, bool *is_damaged, struct error *error)
{
    CLEANUP(buffer_release) struct buffer profile = {0};
    AUTO_UPLOAD_INFO struct upload_info info = {0};

    if (!ledger_fetch(store, serial, &profile, error)) {
        return false;
    }
    *is_damaged =
        !upload_info_read(profile.bytes, profile.size, UPLOAD_CHECK_CHECKSUMS, &info, error) &&
        error->kind != ERROR_TOO_NEW;
    return !*is_damaged || error->kind != ERROR_NO_MEMORY;
}

static bool run_for_each(struct store *store, const char *sql, const serial_list *numbers,
                         struct error *error)
{
    AUTO_STATEMENT struct statement statement = statement_prepare(store, sql);

    for (size_t i = 0; i < numbers->count; i++) {
        statement_bind_number(&statement, numbers->items[i]);
        if (!statement_run(&statement, error)) {
            return false;
        }
    }
    return true;
}

bool damage_note(struct store *store, const serial_list *recordings, const serial_list *rollups,
                 struct error *error)
{
    if (recordings->count + rollups->count == 0) {
        return true;
    }
    if (!store_begin_writing(store, error)) {
        return false;
    }
    bool noted = run_for_each(store, mark_as_damaged, recordings, error) &&
                 run_for_each(store, "DELETE FROM rollups WHERE rollup = ?", rollups, error);
    return store_end(store, noted, error);
}

bool damage_mark(struct store *store, uint64_t serial, struct error *error)
{
    return run_for_each(store, mark_as_damaged, &(serial_list){&serial, 1, 1}, error);
}

bool damage_mend(struct store *store, uint64_t serial, struct blob profile, struct error *error)
{
    const serial_list mended = {&serial, 1, 1};
    AUTO_STATEMENT struct statement replace =
        statement_prepare(store, "INSERT OR REPLACE INTO profiles VALUES (?, ?)");

    statement_bind_number(&replace, serial);
    statement_bind_blob(&replace, profile.bytes, profile.size);
    return statement_run(&replace, error) &&
           run_for_each(store, "DELETE FROM damaged WHERE serial = ?", &mended, error) &&
           archive_queue_add(store, serial, error) &&
           run_for_each(store,
                        "UPDATE recordings SET sharing_rollup = max(sharing_rollup, 0),"
                        " full_rollup = max(full_rollup, 0) WHERE serial = ?",
                        &mended, error);
}
