#include <stdio.h>
#include <string.h>

#include "aggregator/store/store.h"
#include "common/util/text.h"

static void note_result(struct statement *statement, int result)
{
    sqlite3 *database = statement->store->database;
    char scratch[64];

    if (result == SQLITE_OK || result == SQLITE_ROW || result == SQLITE_DONE || statement->failed) {
        return;
    }
    /* "disk I/O error" alone does not tell a quota from a dying disk. */
    int cause = result == SQLITE_IOERR ? sqlite3_system_errno(database) : 0;
    statement->failed = true;
    store_note_result(statement->store, result);
    (void)snprintf(statement->cause, sizeof(statement->cause), "%.120s%s%.60s",
                   sqlite3_errmsg(database), cause ? ": " : "",
                   cause ? strerror_r(cause, scratch, sizeof(scratch)) : "");
}

struct statement statement_prepare(struct store *store, const char *sql)
{
    struct statement statement = {.store = store};

    for (size_t i = 0; i < LENGTH_OF(store->idle); i++) {
        if (store->idle[i] && strcmp(sqlite3_sql(store->idle[i]), sql) == 0) {
            statement.handle = TAKE(store->idle[i]);
            return statement;
        }
    }
    note_result(&statement, sqlite3_prepare_v2(store->database, sql, -1, &statement.handle, NULL));
    return statement;
}

void statement_release(struct statement *statement)
{
    sqlite3_stmt *handle = TAKE(statement->handle);
    struct store *store = statement->store;

    /* A pragma may do its work when it is prepared. */
    if (!handle || statement->failed || sqlite3_db_handle(handle) != store->database ||
        text_starts_with(sqlite3_sql(handle), "PRAGMA")) {
        (void)sqlite3_finalize(handle);
        return;
    }
    (void)sqlite3_reset(handle);
    (void)sqlite3_clear_bindings(handle);

    sqlite3_stmt **slot = &store->idle[store->next_idle++ % LENGTH_OF(store->idle)];
    (void)sqlite3_finalize(*slot);
    *slot = handle;
}

void statement_bind_number(struct statement *statement, uint64_t number)
{
    if (!statement->failed) {
        note_result(statement, sqlite3_bind_int64(statement->handle, ++statement->bound,
                                                  (sqlite3_int64)number));
    }
}

void statement_bind_text(struct statement *statement, const char *text)
{
    if (!statement->failed) {
        note_result(statement, sqlite3_bind_text(statement->handle, ++statement->bound, text, -1,
                                                 SQLITE_STATIC));
    }
}

void statement_bind_blob(struct statement *statement, const void *bytes, size_t size)
{
    /* A null pointer would bind SQL's NULL rather than an empty blob. */
    if (!statement->failed) {
        note_result(statement, sqlite3_bind_blob64(statement->handle, ++statement->bound,
                                                   size ? bytes : "", size, SQLITE_STATIC));
    }
}

bool statement_next(struct statement *statement)
{
    if (statement->failed) {
        return false;
    }
    int result = sqlite3_step(statement->handle);
    note_result(statement, result);
    return result == SQLITE_ROW;
}

void statement_reset(struct statement *statement)
{
    (void)sqlite3_reset(statement->handle); /* it only repeats the last step's result */
    statement->bound = 0;
}

bool statement_check(const struct statement *statement, struct error *error)
{
    return !statement->failed ||
           failure(error, "%s: %s", buffer_text(&statement->store->path), statement->cause);
}

bool statement_run(struct statement *statement, struct error *error)
{
    while (statement_next(statement)) {
    }
    statement_reset(statement);
    return statement_check(statement, error);
}

uint64_t statement_number(const struct statement *statement, int column)
{
    return (uint64_t)sqlite3_column_int64(statement->handle, column);
}

const char *statement_text(const struct statement *statement, int column)
{
    const unsigned char *text = sqlite3_column_text(statement->handle, column);

    return text ? (const char *)text : "";
}

struct blob statement_blob(const struct statement *statement, int column)
{
    const void *bytes = sqlite3_column_blob(statement->handle, column);

    if (!bytes) {
        return (struct blob){"", 0};
    }
    return (struct blob){bytes, (size_t)sqlite3_column_bytes(statement->handle, column)};
}

bool statement_numbers(struct statement *statement, serial_list *numbers, struct error *error)
{
    while (statement_next(statement)) {
        if (!ARRAY_PUSH(numbers, statement_number(statement, 0))) {
            return failure_memory(error);
        }
    }
    return statement_check(statement, error);
}
