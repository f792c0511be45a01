#include "aggregator/store/archive_queue.h"

#include <string.h>

#include "aggregator/store/damage.h"
#include "aggregator/store/ledger.h"

/* Both the ledger and the deletions have these, which make an object's name. */
#define NAME_COLUMNS "id_high, id_low, digest_high, digest_low, arrived_ns, replaces, filed_ns"
#define HAS_NAME "(" NAME_COLUMNS ") = (?1, ?2, ?3, ?4, ?5, ?6, ?7)"
#define ENQUEUE \
    "INSERT OR IGNORE INTO archive_queue SELECT serial, " SQL_UNIX_TIME " FROM recordings"

enum {
    AFTER_NAME = 7
};

static struct archived_copy read_name(const struct statement *row)
{
    return (struct archived_copy){
        .copy = {.id = {statement_number(row, 0), statement_number(row, 1)},
                 .digest = {statement_number(row, 2), statement_number(row, 3)},
                 .arrived_ns = statement_number(row, 4),
                 .replaces = statement_number(row, 5) != 0},
        .filed_ns = statement_number(row, 6),
    };
}

static void bind_name(struct statement *statement, const struct archived_copy *archived)
{
    const struct stored_copy *copy = &archived->copy;
    const uint64_t name[AFTER_NAME] = {copy->id.high,     copy->id.low,     copy->digest.high,
                                       copy->digest.low,  copy->arrived_ns, copy->replaces,
                                       archived->filed_ns};

    for (size_t i = 0; i < LENGTH_OF(name); i++) {
        statement_bind_number(statement, name[i]);
    }
}

static bool commit_for_names(struct store *store, const char *sql, const archived_copy_list *copies,
                             struct error *error)
{
    AUTO_STATEMENT struct statement statement = statement_prepare(store, sql);
    bool done = true;

    if (!store_begin_writing(store, error)) {
        return false;
    }
    for (size_t i = 0; done && i < copies->count; i++) {
        bind_name(&statement, &copies->items[i]);
        done = statement_run(&statement, error);
    }
    return store_end(store, done, error);
}

static bool commit_sql(struct store *store, const char *sql, struct error *error)
{
    return store_begin_writing(store, error) &&
           store_end(store, store_execute(store, sql, error), error);
}

static bool find_stage(struct store *store, const char *address, enum archive_stage *stage,
                       bool *is_known, struct error *error)
{
    AUTO_STATEMENT struct statement query =
        statement_prepare(store, "SELECT stage, address FROM archive");

    *stage = ARCHIVE_UNSEEN;
    *is_known = false;
    if (statement_next(&query)) {
        *stage = (enum archive_stage)min_u64(statement_number(&query, 0), ARCHIVE_FOLLOWING);
        *is_known = strcmp(statement_text(&query, 1), address) == 0;
    }
    return statement_check(&query, error);
}

bool archive_queue_begin(struct store *store, const char *address, enum archive_stage *stage,
                         struct error *error)
{
    uint64_t has_recordings;
    bool is_known;

    if (!find_stage(store, address, stage, &is_known, error) ||
        !store_number(store, "SELECT EXISTS (SELECT 1 FROM recordings)", &has_recordings, error)) {
        return false;
    }
    if (is_known) {
        return true;
    }
    bool was_refilling = *stage == ARCHIVE_UNSEEN_EMPTY || *stage == ARCHIVE_REFILLING;
    *stage = was_refilling || !has_recordings ? ARCHIVE_UNSEEN_EMPTY : ARCHIVE_UNSEEN;

    AUTO_STATEMENT struct statement insert =
        statement_prepare(store, "INSERT INTO archive VALUES (?, ?)");
    statement_bind_number(&insert, *stage);
    statement_bind_text(&insert, address);
    return store_begin_writing(store, error) &&
           store_end(store,
                     store_execute(store, "DELETE FROM archive;" ENQUEUE, error) &&
                         statement_run(&insert, error),
                     error);
}

bool archive_queue_set_stage(struct store *store, enum archive_stage stage, struct error *error)
{
    AUTO_STATEMENT struct statement update =
        statement_prepare(store, "UPDATE archive SET stage = ?1 WHERE stage != ?1");

    statement_bind_number(&update, stage);
    return store_begin_writing(store, error) &&
           store_end(store, statement_run(&update, error), error);
}

/* The rows of a query, by whether a listing has their objects. */
struct sorted_rows {
    archived_copy_list absent;
    archived_copy_list present_and_flagged;
};

static void sorted_rows_release(struct sorted_rows *rows)
{
    free(rows->absent.items);
    free(rows->present_and_flagged.items);
}

/* The query gives a name and a flag. Listed objects that it names get a serial other than 0. */
static bool sort_rows(struct store *store, const char *sql, archived_copy_list *listed,
                      struct sorted_rows *rows, struct error *error)
{
    AUTO_STATEMENT struct statement query = statement_prepare(store, sql);

    while (statement_next(&query)) {
        struct archived_copy row = read_name(&query);
        struct archived_copy *found =
            listed->count == 0
                ? NULL
                : bsearch(&row, listed->items, listed->count, sizeof(row), archived_copy_compare);

        if (found) {
            found->copy.serial = 1;
        }
        if ((!found || statement_number(&query, AFTER_NAME)) &&
            !ARRAY_PUSH(found ? &rows->present_and_flagged : &rows->absent, row)) {
            return failure_memory(error);
        }
    }
    return statement_check(&query, error);
}

/* An entry that was made from a name alone counts as lacking, so its object is tried again. */
static bool compare_ledger(struct store *store, archived_copy_list *listed, struct error *error)
{
    CLEANUP(sorted_rows_release) struct sorted_rows rows = {0};

    return sort_rows(store,
                     "SELECT " NAME_COLUMNS
                     ", 0 FROM recordings WHERE host != '" LEDGER_UNKNOWN_HOST "'",
                     listed, &rows, error) &&
           commit_for_names(store, ENQUEUE " WHERE " HAS_NAME, &rows.absent, error);
}

static bool compare_deletions(struct store *store, archived_copy_list *listed, struct error *error)
{
    CLEANUP(sorted_rows_release) struct sorted_rows rows = {0};

    return sort_rows(store, "SELECT " NAME_COLUMNS ", is_done FROM archive_deletions", listed,
                     &rows, error) &&
           commit_for_names(store,
                            "UPDATE archive_deletions SET is_done = 0, noted = " SQL_UNIX_TIME
                            " WHERE " HAS_NAME,
                            &rows.present_and_flagged, error) &&
           commit_sql(store,
                      "DELETE FROM archive_deletions WHERE is_done"
                      " AND noted < " SQL_UNIX_TIME " - 86400",
                      error);
}

/* The ledger comes first: a recording that is deleted meanwhile is then among the deletions. */
bool archive_queue_compare(struct store *store, archived_copy_list *listed, struct error *error)
{
    size_t kept = 0;

    ARRAY_SORT(listed, archived_copy_compare);
    if (!compare_ledger(store, listed, error) || !compare_deletions(store, listed, error)) {
        return false;
    }
    for (size_t i = 0; i < listed->count; i++) {
        if (listed->items[i].copy.serial == 0) {
            listed->items[kept++] = listed->items[i];
        }
    }
    listed->count = kept;
    return true;
}

bool archive_queue_add(struct store *store, uint64_t serial, struct error *error)
{
    AUTO_STATEMENT struct statement insert = statement_prepare(
        store, "INSERT OR IGNORE INTO archive_queue SELECT ?, " SQL_UNIX_TIME " FROM archive");

    statement_bind_number(&insert, serial);
    return statement_run(&insert, error);
}

bool archive_queue_add_damaged(struct store *store, struct error *error)
{
    return commit_sql(store, ENQUEUE " WHERE " DAMAGE_IS_KNOWN, error);
}

/* The query gives a name and a serial. */
static bool read_copies(struct store *store, const char *sql, size_t limit,
                        archived_copy_list *copies, struct error *error)
{
    AUTO_STATEMENT struct statement query = statement_prepare(store, sql);

    statement_bind_number(&query, limit);
    while (statement_next(&query)) {
        struct archived_copy row = read_name(&query);

        row.copy.serial = statement_number(&query, AFTER_NAME);
        if (!ARRAY_PUSH(copies, row)) {
            return failure_memory(error);
        }
    }
    return statement_check(&query, error);
}

bool archive_queue_next_copies(struct store *store, size_t limit, archived_copy_list *copies,
                               struct error *error)
{
    return read_copies(store,
                       "SELECT " NAME_COLUMNS ", serial FROM archive_queue CROSS JOIN recordings"
                       " USING (serial) ORDER BY archive_queue.serial LIMIT ?",
                       limit, copies, error);
}

bool archive_queue_remove(struct store *store, uint64_t serial, struct error *error)
{
    AUTO_STATEMENT struct statement delete =
        statement_prepare(store, "DELETE FROM archive_queue WHERE serial = ?");

    statement_bind_number(&delete, serial);
    return statement_run(&delete, error);
}

/* By serial: a recording that was forgotten and then restored has its old name, and waits anew. */
bool archive_queue_finish_copies(struct store *store, const archived_copy_list *copies,
                                 struct error *error)
{
    bool removed = true;

    if (!store_begin_writing(store, error)) {
        return false;
    }
    for (size_t i = 0; removed && i < copies->count; i++) {
        removed = archive_queue_remove(store, copies->items[i].copy.serial, error);
    }
    return store_end(store, removed, error);
}

bool archive_queue_next_deletions(struct store *store, size_t limit, archived_copy_list *copies,
                                  struct error *error)
{
    return read_copies(store,
                       "SELECT " NAME_COLUMNS ", 0 FROM archive_deletions d WHERE is_done = 0"
                       " AND NOT EXISTS (SELECT 1 FROM recordings r CROSS JOIN archive_queue"
                       "  USING (serial) WHERE r.id_high = d.id_high AND r.id_low = d.id_low)"
                       " LIMIT ?",
                       limit, copies, error);
}

bool archive_queue_finish_deletions(struct store *store, const archived_copy_list *copies,
                                    struct error *error)
{
    return commit_for_names(store,
                            "UPDATE archive_deletions SET is_done = 1, noted = " SQL_UNIX_TIME
                            " WHERE " HAS_NAME,
                            copies, error);
}

bool archive_queue_is_deleted(struct store *store, const struct archived_copy *fetched,
                              bool *is_deleted, struct error *error)
{
    AUTO_STATEMENT struct statement query =
        statement_prepare(store, "SELECT 1 FROM archive_deletions WHERE " HAS_NAME);

    bind_name(&query, fetched);
    *is_deleted = statement_next(&query);
    return statement_check(&query, error);
}

bool archive_queue_drop_if_unused(struct store *store, const struct archived_copy *fetched,
                                  struct error *error)
{
    AUTO_STATEMENT struct statement insert = statement_prepare(
        store,
        "INSERT OR IGNORE INTO archive_deletions SELECT ?, ?, ?, ?, ?, ?, ?, " SQL_UNIX_TIME ", 0"
        " WHERE NOT EXISTS (SELECT 1 FROM recordings WHERE " HAS_NAME ")");

    bind_name(&insert, fetched);
    return statement_run(&insert, error);
}

bool archive_queue_measure(struct store *store, struct archive_lag *lag, struct error *error)
{
    AUTO_STATEMENT struct statement query = statement_prepare(
        store, "SELECT total(is_copy), total(NOT is_copy), min(noted) FROM"
               " (SELECT 1 AS is_copy, noted FROM archive_queue"
               "  UNION ALL SELECT 0, noted FROM archive_deletions WHERE is_done = 0)");

    *lag = (struct archive_lag){0};
    if (statement_next(&query)) {
        *lag = (struct archive_lag){statement_number(&query, 0), statement_number(&query, 1),
                                    statement_number(&query, 2)};
    }
    return statement_check(&query, error);
}
