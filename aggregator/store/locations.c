#include "aggregator/store/locations.h"

#include "common/cluster/upload_info.h"
#include "common/util/timestamp.h"

static bool add_receipt(struct store *store, const struct host_location *location,
                        uint64_t filed_ns, struct error *error)
{
    AUTO_STATEMENT struct statement insert = statement_prepare(
        store, "INSERT INTO receipts VALUES (?1, ?2, ?3, ?4, ?5, ?8, ?6, ?7) ON CONFLICT DO UPDATE"
               " SET first_ns = min(first_ns, ?8), last_ns = max(last_ns, ?6),"
               " last_serial = max(last_serial, ?7)");

    statement_bind_number(&insert, location->shard);
    statement_bind_number(&insert, location->receipt.id);
    statement_bind_number(&insert, filed_ns / NS_PER_DAY);
    statement_bind_text(&insert, location->host);
    statement_bind_blob(&insert, location->labels.bytes, location->labels.size);
    statement_bind_number(&insert, filed_ns);
    statement_bind_number(&insert, min_u64(location->receipt.last_serial, INT64_MAX));
    statement_bind_number(&insert, min_u64(location->first_ns, filed_ns));
    return statement_run(&insert, error);
}

bool locations_add(struct store *store, const struct host_location *location, struct error *error)
{
    AUTO_STATEMENT struct statement insert = statement_prepare(
        store, "INSERT INTO sightings VALUES (?1, ?2, ?3, ?4, ?5, ?5) ON CONFLICT DO UPDATE"
               " SET first_ns = min(first_ns, ?5), last_ns = max(last_ns, ?5)"
               " WHERE ?5 NOT BETWEEN first_ns AND last_ns");
    uint64_t filed_ns = min_u64(location->filed_ns, INT64_MAX);

    statement_bind_number(&insert, location->shard);
    statement_bind_text(&insert, location->host);
    statement_bind_blob(&insert, location->labels.bytes, location->labels.size);
    statement_bind_number(&insert, filed_ns / NS_PER_DAY);
    statement_bind_number(&insert, filed_ns);
    return statement_run(&insert, error) &&
           (!location->receipt.id || add_receipt(store, location, filed_ns, error));
}

/* The SQL function selected(host, labels). */
static void is_selected(sqlite3_context *call, int count, sqlite3_value **arguments)
{
    const struct selection *selection = sqlite3_user_data(call);
    const char *host = (const char *)sqlite3_value_text(arguments[0]);
    const void *labels = sqlite3_value_blob(arguments[1]);
    size_t labels_size = (size_t)sqlite3_value_bytes(arguments[1]);

    (void)count;
    sqlite3_result_int(call, host && selection_takes_host(selection, host) &&
                                 upload_info_labels_selected(selection, labels, labels_size));
}

/* Prepares SQL that may call selected(), and whose ?1 and ?2 are the first and last times. */
static struct statement prepare_selecting(struct store *store, const struct selection *selection,
                                          const char *sql)
{
    if (sqlite3_create_function(store->database, "selected", 2, SQLITE_UTF8 | SQLITE_DIRECTONLY,
                                (void *)selection, is_selected, NULL, NULL) != SQLITE_OK) {
        return (struct statement){.store = store, .failed = true, .cause = "out of memory"};
    }
    struct statement statement = statement_prepare(store, sql);
    statement_bind_number(&statement, min_u64(selection->since_ns, INT64_MAX));
    statement_bind_number(&statement,
                          min_u64(selection->until_ns - 1, INT64_MAX)); /* 0 wraps to no bound */
    return statement;
}

bool locations_find(struct store *store, uint32_t shard, const struct selection *selection,
                    struct arena *arena, host_location_list *found, struct error *error)
{
    AUTO_STATEMENT struct statement query = prepare_selecting(
        store, selection,
        "SELECT host, max(last_ns) FROM sightings WHERE last_ns >= ?1 AND first_ns <= ?2"
        " AND shard = ?3 AND day BETWEEN ?1 / ?4 AND ?2 / ?4 AND selected(host, labels)"
        " GROUP BY host");

    statement_bind_number(&query, shard);
    statement_bind_number(&query, NS_PER_DAY);
    while (statement_next(&query)) {
        struct host_location location = {
            .shard = shard,
            .host = arena_strdup(arena, statement_text(&query, 0)),
            .filed_ns = statement_number(&query, 1),
        };

        if (!location.host || !ARRAY_PUSH(found, location)) {
            return failure_memory(error);
        }
    }
    return statement_check(&query, error);
}

bool locations_find_lost(struct store *store, uint32_t shard, const run_list *runs,
                         const struct selection *selection, struct arena *arena,
                         host_location_list *found, struct error *error)
{
    AUTO_STATEMENT struct statement query = prepare_selecting(
        store, selection,
        "SELECT run, last_serial, host, last_ns FROM receipts"
        " WHERE last_ns >= ?1 AND first_ns <= ?2 AND shard = ?3 AND selected(host, labels)");

    statement_bind_number(&query, shard);
    while (statement_next(&query)) {
        struct host_location location = {
            .shard = shard,
            .receipt = {statement_number(&query, 0), statement_number(&query, 1)},
            .filed_ns = statement_number(&query, 3),
        };

        if (history_covers(runs, location.receipt)) {
            continue;
        }
        location.host = arena_strdup(arena, statement_text(&query, 2));
        if (!location.host || !ARRAY_PUSH(found, location)) {
            return failure_memory(error);
        }
    }
    return statement_check(&query, error);
}

bool locations_forget(struct store *store, const struct selection *selection, struct error *error)
{
    static const char forget_senders[] =
        "DELETE FROM senders WHERE NOT EXISTS (SELECT 1 FROM recordings WHERE host = senders.host)";
    AUTO_STATEMENT struct statement sightings = prepare_selecting(
        store, selection,
        "DELETE FROM sightings WHERE first_ns >= ?1 AND last_ns <= ?2 AND selected(host, labels)");
    AUTO_STATEMENT struct statement receipts = prepare_selecting(
        store, selection,
        "DELETE FROM receipts WHERE first_ns >= ?1 AND last_ns <= ?2 AND selected(host, labels)");

    if (!store_begin_writing(store, error)) {
        return false;
    }
    bool forgotten = statement_run(&sightings, error) && statement_run(&receipts, error) &&
                     store_execute(store, forget_senders, error);
    return store_end(store, forgotten, error);
}
