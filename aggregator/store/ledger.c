#include "aggregator/store/ledger.h"

#include "aggregator/store/damage.h"
#include "common/util/timestamp.h"

#define COPY_COLUMNS "id_high, id_low, digest_high, digest_low, serial, arrived_ns, replaces"

enum {
    AFTER_COPY = 7,
    DELETED_PER_TRANSACTION = 64
};

static struct stored_copy read_copy(const struct statement *row)
{
    return (struct stored_copy){
        .id = {statement_number(row, 0), statement_number(row, 1)},
        .digest = {statement_number(row, 2), statement_number(row, 3)},
        .serial = statement_number(row, 4),
        .arrived_ns = statement_number(row, 5),
        .replaces = statement_number(row, 6) != 0,
    };
}

static void bind_fingerprint(struct statement *statement, struct fingerprint fingerprint)
{
    statement_bind_number(statement, fingerprint.high);
    statement_bind_number(statement, fingerprint.low);
}

uint64_t arrival_filed_ns(const struct arrival *arrival)
{
    return arrival->info->start_ns ? arrival->info->start_ns : arrival->arrived_ns;
}

static bool delete_recording(struct store *store, uint64_t serial, struct error *error)
{
    AUTO_STATEMENT struct statement delete =
        statement_prepare(store, "DELETE FROM recordings WHERE serial = ?");

    statement_bind_number(&delete, serial);
    return statement_run(&delete, error);
}

static bool insert_recording(struct store *store, const struct arrival *arrival,
                             struct error *error)
{
    const struct upload_info *info = arrival->info;
    AUTO_STATEMENT struct statement row = statement_prepare(
        store, "INSERT INTO recordings (id_high, id_low, digest_high, digest_low, arrived_ns,"
               " replaces, filed_ns, day, host, labels, dimensions, problem)"
               " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)");
    AUTO_STATEMENT struct statement profile =
        statement_prepare(store, "INSERT INTO profiles VALUES (last_insert_rowid(), ?)");

    bind_fingerprint(&row, info->id);
    bind_fingerprint(&row, info->digest);
    statement_bind_number(&row, arrival->arrived_ns);
    statement_bind_number(&row, arrival->replaces);
    statement_bind_number(&row, arrival_filed_ns(arrival));
    statement_bind_number(&row, arrival_filed_ns(arrival) / NS_PER_DAY);
    statement_bind_text(&row, info->host);
    statement_bind_blob(&row, info->labels.bytes, info->labels.size);
    statement_bind_number(&row, info->dimensions);
    statement_bind_text(&row, buffer_text(&info->problem));
    statement_bind_blob(&profile, arrival->profile.bytes, arrival->profile.size);
    return statement_run(&row, error) && statement_run(&profile, error);
}

/* The shard's copy of a recording. Its serial is 0 if there is none. */
struct held_copy {
    struct stored_copy copy;
    uint64_t filed_ns;
    bool is_pieced_together;
};

static bool find_held(struct store *store, struct fingerprint id, struct held_copy *held,
                      struct error *error)
{
    AUTO_STATEMENT struct statement query = statement_prepare(
        store, "SELECT " COPY_COLUMNS ", filed_ns,"
               " host = '" LEDGER_UNKNOWN_HOST "' OR (digest_high = 0 AND digest_low = 0)"
               " FROM recordings WHERE id_high = ? AND id_low = ?");

    *held = (struct held_copy){0};
    bind_fingerprint(&query, id);
    if (statement_next(&query)) {
        *held = (struct held_copy){read_copy(&query), statement_number(&query, AFTER_COPY),
                                   statement_number(&query, AFTER_COPY + 1) != 0};
    }
    return statement_check(&query, error);
}

static enum filing judge_against_held(const struct arrival *arrival, const struct stored_copy *held)
{
    struct stored_copy offered = {
        .digest = arrival->info->digest,
        .arrived_ns = arrival->arrived_ns,
        .replaces = arrival->replaces,
    };

    if (arrival->profile.size == 0) {
        return FILING_DUPLICATE;
    }
    if (arrival->adopted) {
        return stored_copy_precedence(&offered, held) < 0 ? FILING_STORED : FILING_DUPLICATE;
    }
    if (arrival->replaces) {
        return FILING_STORED;
    }
    return fingerprint_compare(offered.digest, held->digest) == 0 ? FILING_DUPLICATE
                                                                  : FILING_CONFLICT;
}

static bool mend_if_damaged(struct store *store, const struct arrival *arrival,
                            const struct stored_copy *held, struct receipt *receipt,
                            struct error *error)
{
    bool is_damaged;

    if (fingerprint_compare(arrival->info->digest, held->digest) != 0 ||
        arrival->profile.size == 0) {
        return true;
    }
    if (!damage_check(store, held->serial, &is_damaged, error)) {
        return false;
    }
    receipt->filing = is_damaged ? FILING_STORED : FILING_DUPLICATE;
    return !is_damaged || damage_mend(store, held->serial, arrival->profile, error);
}

bool ledger_add(struct store *store, const struct arrival *arrival, struct receipt *receipt,
                struct error *error)
{
    struct held_copy held;
    uint64_t draining;

    if (!find_held(store, arrival->info->id, &held, error) ||
        !store_number(store, "SELECT draining FROM state", &draining, error)) {
        return false;
    }
    *receipt = (struct receipt){FILING_STORED, held.filed_ns, held.copy.serial};
    if (held.copy.serial && !held.is_pieced_together) {
        receipt->filing = judge_against_held(arrival, &held.copy);
    }
    if (receipt->filing == FILING_STORED && draining && !arrival->from_archive) {
        receipt->filing = FILING_DRAINING;
    }
    if (receipt->filing != FILING_STORED) {
        return receipt->filing != FILING_DUPLICATE ||
               mend_if_damaged(store, arrival, &held.copy, receipt, error);
    }
    receipt->filed_ns = arrival_filed_ns(arrival);
    if ((held.copy.serial && !delete_recording(store, held.copy.serial, error)) ||
        !insert_recording(store, arrival, error)) {
        return false;
    }
    receipt->serial = (uint64_t)sqlite3_last_insert_rowid(store->database);
    return true;
}

/* By precedence, or two replacements that cross on different shards would delete each other. */
bool ledger_supersede(struct store *store, const struct stored_copy *elsewhere, struct error *error)
{
    struct held_copy held;
    const struct stored_copy *own = &held.copy;

    if (!find_held(store, elsewhere->id, &held, error)) {
        return false;
    }
    bool loses = own->serial && fingerprint_compare(own->digest, elsewhere->digest) != 0 &&
                 stored_copy_precedence(elsewhere, own) < 0;
    return !loses || delete_recording(store, own->serial, error);
}

bool ledger_set_draining(struct store *store, bool draining, struct error *error)
{
    AUTO_STATEMENT struct statement update =
        statement_prepare(store, "UPDATE state SET draining = ?");

    statement_bind_number(&update, draining);
    return statement_run(&update, error);
}

bool ledger_fetch(struct store *store, uint64_t serial, struct buffer *profile, struct error *error)
{
    AUTO_STATEMENT struct statement query =
        statement_prepare(store, "SELECT profile FROM profiles WHERE serial = ?");

    statement_bind_number(&query, serial);
    if (statement_next(&query)) {
        struct blob blob = statement_blob(&query, 0);

        buffer_append(profile, blob.bytes, blob.size);
    }
    return statement_check(&query, error) && buffer_check(profile, error);
}

bool ledger_delete(struct store *store, const serial_list *serials, struct error *error)
{
    for (size_t first = 0; first < serials->count; first += DELETED_PER_TRANSACTION) {
        size_t end = min_u64(first + DELETED_PER_TRANSACTION, serials->count);
        bool deleted = true;

        if (!store_begin_writing(store, error)) {
            return false;
        }
        for (size_t i = first; deleted && i < end; i++) {
            deleted = delete_recording(store, serials->items[i], error);
        }
        if (!store_end(store, deleted, error)) {
            return false;
        }
    }
    return true;
}

bool ledger_note_sender(struct store *store, const char *host, const char *key_name,
                        const char *version, struct error *error)
{
    AUTO_STATEMENT struct statement insert = statement_prepare(
        store, "INSERT INTO senders VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE"
               " SET key_name = ?2, version = ?3 WHERE key_name != ?2 OR version != ?3");

    statement_bind_text(&insert, host);
    statement_bind_text(&insert, key_name);
    statement_bind_text(&insert, version);
    return statement_run(&insert, error);
}

void ledger_name_in_error(struct store *store, uint64_t serial, struct error *error)
{
    AUTO_STATEMENT struct statement query =
        statement_prepare(store, "SELECT id_high, id_low, host FROM recordings WHERE serial = ?");

    statement_bind_number(&query, serial);
    if (!statement_next(&query)) {
        error_prefix(error, "a recording");
        return;
    }
    struct fingerprint id = {statement_number(&query, 0), statement_number(&query, 1)};
    error_prefix(error, "recording %s of %s", fingerprint_format(id).text,
                 statement_text(&query, 2));
}

bool ledger_count(struct store *store, struct ledger_totals *totals, struct error *error)
{
    AUTO_STATEMENT struct statement query = statement_prepare(
        store, "SELECT (SELECT count(*) FROM recordings), (SELECT count(*) FROM rollups),"
               " (SELECT count(*) FROM recordings WHERE sharing_rollup = 0),"
               " (SELECT count(*) FROM recordings WHERE " DAMAGE_IS_KNOWN "),"
               " (SELECT count(*) FROM recordings WHERE sharing_rollup = -2),"
               " (SELECT draining FROM state),"
               " (SELECT count(*) FROM recordings WHERE filed_ns > ?)");

    statement_bind_number(&query, timestamp_future());
    *totals = (struct ledger_totals){0};
    if (statement_next(&query)) {
        totals->recordings = statement_number(&query, 0);
        totals->rollups = statement_number(&query, 1);
        totals->awaiting_rollup = statement_number(&query, 2);
        totals->damaged = statement_number(&query, 3);
        totals->too_new = statement_number(&query, 4);
        totals->draining = statement_number(&query, 5) != 0;
        totals->from_the_future = statement_number(&query, 6);
    }
    return statement_check(&query, error) &&
           archive_queue_measure(store, &totals->archive_lag, error);
}

bool ledger_hosts(struct store *store, struct arena *arena, host_summary_list *hosts,
                  struct error *error)
{
    /* Beside max(), SQLite takes a bare column from the row that has the maximum. */
    AUTO_STATEMENT struct statement query = statement_prepare(
        store, "SELECT host, count(*), max(iif(filed_ns > ?1, arrived_ns, filed_ns)),"
               " problem, sum(filed_ns > ?1), key_name, version"
               " FROM recordings LEFT JOIN senders USING (host) GROUP BY host ORDER BY host");

    statement_bind_number(&query, timestamp_future());
    while (statement_next(&query)) {
        struct host_summary host = {
            .name = arena_strdup(arena, statement_text(&query, 0)),
            .recordings = statement_number(&query, 1),
            .latest_ns = statement_number(&query, 2),
            .problem = arena_strdup(arena, statement_text(&query, 3)),
            .from_the_future = statement_number(&query, 4),
            .key_name = arena_strdup(arena, statement_text(&query, 5)),
            .version = arena_strdup(arena, statement_text(&query, 6)),
        };

        if (!host.name || !host.problem || !host.key_name || !host.version ||
            !ARRAY_PUSH(hosts, host)) {
            return failure_memory(error);
        }
    }
    return statement_check(&query, error);
}
