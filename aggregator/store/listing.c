/*
 * Selecting recordings. SQLite has no checksums, and a zeroed part of a page can end a scan early
 * with no error. So a scan counts only if a second structure of the file has the same rows.
 */
#include <string.h>
#include <xxhash.h>

#include "aggregator/store/ledger.h"
#include "common/util/timestamp.h"

/* Each gives the serial, time and host first. */
#define WHOLE_ROWS                                                                                 \
    "SELECT serial, filed_ns, host, labels, id_high, id_low, digest_high, digest_low, arrived_ns," \
    " replaces FROM recordings "
#define IN_WINDOW " WHERE filed_ns BETWEEN ? AND ?"

static const char through_time_index[] = WHOLE_ROWS "INDEXED BY recordings_by_time" IN_WINDOW;
static const char through_table[] = WHOLE_ROWS "NOT INDEXED" IN_WINDOW;
static const char host_index_alone[] =
    "SELECT serial, filed_ns, host FROM recordings INDEXED BY recordings_by_host" IN_WINDOW;

struct scan {
    bool is_read;
    uint64_t checksum; /* of every row in the window, in any order */
    ARRAY_OF(struct ledger_entry) selected;
    struct arena hosts;
};

static void scan_release(struct scan *scan)
{
    free(scan->selected.items);
    arena_release(&scan->hosts);
}

/* A window from some past time until now would hold a recording from the future for ever. */
static bool is_in_open_window(const struct selection *selection, uint64_t filed_ns,
                              uint64_t arrived_ns, uint64_t now_ns)
{
    return filed_ns <= timestamp_future() || selection->until_ns != 0 ||
           selection->since_ns > now_ns || arrived_ns >= selection->since_ns;
}

static bool take_if_selected(const struct statement *row, const struct selection *selection,
                             uint64_t now_ns, struct scan *scan)
{
    struct blob labels = statement_blob(row, 3);
    struct ledger_entry entry = {
        .copy = {.id = {statement_number(row, 4), statement_number(row, 5)},
                 .digest = {statement_number(row, 6), statement_number(row, 7)},
                 .serial = statement_number(row, 0),
                 .arrived_ns = statement_number(row, 8),
                 .replaces = statement_number(row, 9) != 0},
        .host = statement_text(row, 2),
    };

    /* No label is empty, so these have been zeroed. */
    if (memmem(labels.bytes, labels.size, "\0", 2)) {
        scan->is_read = false;
    }
    if (!is_in_open_window(selection, statement_number(row, 1), entry.copy.arrived_ns, now_ns) ||
        !selection_takes_host(selection, entry.host) ||
        !upload_info_labels_selected(selection, labels.bytes, labels.size)) {
        return true;
    }
    entry.host = arena_strdup(&scan->hosts, entry.host);
    return entry.host && ARRAY_PUSH(&scan->selected, entry);
}

/* Damage is no failure: the scan is then not read. */
static bool run_scan(struct store *store, const char *sql, const struct selection *selection,
                     struct scan *scan, struct error *error)
{
    AUTO_STATEMENT struct statement query = statement_prepare(store, sql);
    uint64_t now_ns = timestamp_now();

    statement_bind_number(&query, min_u64(selection->since_ns, INT64_MAX));
    statement_bind_number(&query, min_u64(selection->until_ns - 1, INT64_MAX)); /* 0: no bound */
    scan->is_read = true;
    while (statement_next(&query)) {
        const uint64_t numbers[] = {statement_number(&query, 0), statement_number(&query, 1)};
        const char *host = statement_text(&query, 2);

        scan->checksum +=
            XXH3_64bits_withSeed(host, strlen(host), XXH3_64bits(numbers, sizeof(numbers)));
        if (sql != host_index_alone && !take_if_selected(&query, selection, now_ns, scan)) {
            return failure_memory(error);
        }
    }
    scan->is_read &= !query.failed;
    return statement_check(&query, error) || store->is_damaged;
}

static bool agree(const struct scan *a, const struct scan *b)
{
    return a->is_read && b->is_read && a->checksum == b->checksum;
}

static bool find_selected(struct store *store, const struct selection *selection,
                          struct scan *found, struct error *error)
{
    CLEANUP(scan_release) struct scan by_host = {0};

    if (!run_scan(store, through_time_index, selection, found, error) ||
        !run_scan(store, host_index_alone, selection, &by_host, error)) {
        return false;
    }
    if (agree(found, &by_host)) {
        return true;
    }
    CLEANUP(scan_release) struct scan by_time = *found;
    *found = (struct scan){0};
    store->is_damaged = true;
    return run_scan(store, through_table, selection, found, error) &&
           (agree(found, &by_time) || agree(found, &by_host) ||
            failure(error, "%s: the list of recordings is damaged", buffer_text(&store->path)));
}

bool ledger_scan(struct store *store, const struct selection *selection, ledger_visitor *visit,
                 void *context, struct error *error)
{
    CLEANUP(scan_release) struct scan found = {0};

    if (!store_begin_reading(store, error)) {
        return false;
    }
    bool is_found = store_end(store, find_selected(store, selection, &found, error), error);
    for (size_t i = 0; is_found && i < found.selected.count; i++) {
        if (!visit(context, &found.selected.items[i], error)) {
            return false;
        }
    }
    return is_found;
}
