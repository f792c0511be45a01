#include "aggregator/store/history.h"

#include "common/util/timestamp.h"

bool history_extend(struct store *store, struct run run, struct error *error)
{
    AUTO_STATEMENT struct statement insert =
        statement_prepare(store, "INSERT INTO runs VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE"
                                 " SET last_serial = ?2 WHERE last_serial < ?2");

    statement_bind_number(&insert, run.id);
    statement_bind_number(&insert, min_u64(run.last_serial, INT64_MAX));
    statement_bind_number(&insert, timestamp_now());
    return statement_run(&insert, error);
}

bool history_adopt(struct store *store, const run_list *runs, struct error *error)
{
    bool extended = true;

    if (!store_begin_writing(store, error)) {
        return false;
    }
    for (size_t i = 0; extended && i < runs->count; i++) {
        extended = history_extend(store, runs->items[i], error);
    }
    return store_end(store, extended, error);
}

bool history_read(struct store *store, run_list *runs, struct error *error)
{
    uint64_t has_table;

    if (!store_number(store, "SELECT count(*) FROM sqlite_schema WHERE name = 'runs'", &has_table,
                      error)) {
        return false;
    }
    if (!has_table) {
        return true;
    }
    AUTO_STATEMENT struct statement query =
        statement_prepare(store, "SELECT run, last_serial FROM runs");
    while (statement_next(&query)) {
        struct run run = {statement_number(&query, 0), statement_number(&query, 1)};

        if (!ARRAY_PUSH(runs, run)) {
            return failure_memory(error);
        }
    }
    return statement_check(&query, error);
}
