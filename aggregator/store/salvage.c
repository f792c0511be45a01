#include "aggregator/store/salvage.h"

#include <string.h>

#include "aggregator/store/ledger.h"
#include "aggregator/store/page_reader.h"
#include "common/cluster/upload_info.h"
#include "common/util/timestamp.h"

#define PROFILE_SHAPE "nb"

/* What is known of each serial: from its entry, from the indexes, and from its profile. */
static const char work_tables[] =
    "CREATE TEMP TABLE entries (serial INTEGER PRIMARY KEY, id_high, id_low, digest_high,"
    "  digest_low, arrived_ns, replaces, filed_ns, day, host, labels, dimensions, problem);"
    "CREATE TEMP TABLE mentions (serial INTEGER PRIMARY KEY, times DEFAULT 1, id_high, id_low,"
    "  host, filed_ns, labels, arrived_ns);"
    "CREATE TEMP TABLE described (serial INTEGER PRIMARY KEY, id_high, id_low, digest_high,"
    "  digest_low, start_ns, host, labels, dimensions, problem);"
    "CREATE TEMP TABLE waiting (serial INTEGER PRIMARY KEY, noted);"
    /* A single mention may be the remains of a row of an index, or be of a roll-up. */
    "CREATE TEMP VIEW known AS SELECT serial FROM entries"
    "  UNION ALL SELECT serial FROM mentions WHERE times > 1;";

/* Where the rows of one shape go. ?1 is the rowid, and the columns follow. Text comes as a blob. */
struct destination {
    bool in_index;
    const char *shape;
    const char *sql;
};

#define MENTIONED_AGAIN " ON CONFLICT DO UPDATE SET times = times + 1"
#define RUN_AGAIN " ON CONFLICT DO UPDATE SET last_serial = max(last_serial, excluded.last_serial)"

/* Every table of schema.c that is not derived needs a line here, and a shape of its own. */
static const struct destination destinations[] = {
    {false, "niiiiiiiitbitii",
     "INSERT OR IGNORE INTO entries VALUES (?1, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10,"
     " CAST(?11 AS TEXT), ?12, ?13, CAST(?14 AS TEXT))"},
    {true, "ii",
     "INSERT INTO mentions (serial, filed_ns) VALUES (?3, ?2)" MENTIONED_AGAIN ", filed_ns = ?2"},
    /* rollups_by_format has this shape too, and begins with a kind of 0 or 1. */
    {true, "iii",
     "INSERT INTO mentions (serial, id_high, id_low) VALUES (?4, ?2, ?3)" MENTIONED_AGAIN
     ", id_high = iif(?2 IN (0, 1), id_high, ?2), id_low = iif(?2 IN (0, 1), id_low, ?3)"},
    {true, "tii",
     "INSERT INTO mentions (serial, host, filed_ns) VALUES (?4, CAST(?2 AS TEXT), "
     "?3)" MENTIONED_AGAIN ", host = excluded.host, filed_ns = ?3"},
    {true, "iibii",
     "INSERT INTO mentions (serial, labels, arrived_ns) VALUES (?6, ?4, ?5)" MENTIONED_AGAIN
     ", labels = ?4, arrived_ns = ?5"},
    {false, "ti",
     "INSERT INTO sqlite_sequence SELECT 'recordings', ?3 WHERE CAST(?2 AS TEXT) = 'recordings'"},
    {false, "i", "UPDATE state SET draining = ?2"},
    {false, "ii", "UPDATE state SET draining = ?2, expired_before_ns = ?3"},
    {false, "nii", "INSERT INTO runs VALUES (?1, ?3, ?4)" RUN_AGAIN},
    {true, "iiii", "INSERT INTO runs VALUES (?4, ?2, ?3)" RUN_AGAIN},
    {true, "iitbii",
     "INSERT OR IGNORE INTO sightings SELECT ?2, CAST(?4 AS TEXT), ?5, ?3, ?6, ?7"
     " WHERE ?6 BETWEEN 1 AND ?7"},
    {true, "iiitbiii",
     "INSERT OR IGNORE INTO receipts SELECT ?2, ?3, ?4, CAST(?5 AS TEXT), ?6, ?7, ?8, ?9"
     " WHERE ?9 > 0"},
    {true, "ttt",
     "INSERT OR IGNORE INTO senders VALUES (CAST(?2 AS TEXT), CAST(?3 AS TEXT), CAST(?4 AS TEXT))"},
    {false, "it", "INSERT INTO archive VALUES (?2, CAST(?3 AS TEXT))"},
    {false, "ni", "INSERT OR IGNORE INTO waiting VALUES (?1, ?3)"},
    {true, "iiiiiiiii",
     "INSERT OR IGNORE INTO archive_deletions VALUES (?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10)"},
};

/* In falling order of trust; each adds what those before it lack. ?1 is a day, and ?2 now. */
static const char *const ledger_sources[] = {
    /* The profile, and from an entry that is whole as far as its host, how it arrived. */
    "INSERT OR IGNORE INTO recordings SELECT serial, id_high, id_low, digest_high, digest_low,"
    " arrival, replaced, iif(start_ns, start_ns, arrival), iif(start_ns, start_ns, arrival) / ?1,"
    " host, labels, dimensions, problem, 0, 0"
    " FROM (SELECT d.*, coalesce(e.arrived_ns, m.arrived_ns, m.filed_ns, ?2) AS arrival,"
    "  coalesce(e.replaces, 0) AS replaced FROM described d LEFT JOIN mentions m USING (serial)"
    "  LEFT JOIN entries e ON e.serial = d.serial AND e.host = d.host AND e.filed_ns > 0"
    "  AND e.day = e.filed_ns / ?1) ORDER BY serial DESC",
    /* The entry, where the profile is lost or too new to read. */
    "INSERT OR IGNORE INTO recordings SELECT *, 0, 0 FROM entries"
    " WHERE filed_ns > 0 AND day = filed_ns / ?1 AND instr(labels, x'0000') = 0",
    /* The indexes, where the entry is lost as well. */
    "INSERT OR IGNORE INTO recordings SELECT serial, coalesce(id_high, 0),"
    " iif(coalesce(id_high, 0) IN (0, 1), serial, id_low), 0, 0, coalesce(arrived_ns, ?2), 0,"
    " coalesce(filed_ns, arrived_ns, ?2), coalesce(filed_ns, arrived_ns, ?2) / ?1,"
    " coalesce(host, '" LEDGER_UNKNOWN_HOST "'), coalesce(labels, x''), 0, '', 0, 0"
    " FROM mentions WHERE times > 1 AND serial > 0",
};

static const char finishing[] =
    "DELETE FROM profiles WHERE serial NOT IN (SELECT serial FROM recordings);"
    /* A trigger has queued them all. If the old queue lost rows, the archiver will find that. */
    "DELETE FROM archive_queue WHERE serial NOT IN (SELECT serial FROM waiting);"
    "UPDATE recordings SET sharing_rollup = -1, full_rollup = -1"
    " WHERE serial NOT IN (SELECT serial FROM profiles);";

struct salvage {
    struct store *store;
    const atomic_bool *cancel;
    struct page_reader *reader;
    struct statement inserts[LENGTH_OF(destinations)];
    uint64_t rows;
};

static void salvage_release(struct salvage *salvage)
{
    for (size_t i = 0; i < LENGTH_OF(destinations); i++) {
        statement_release(&salvage->inserts[i]);
    }
    page_reader_close(salvage->reader);
}

static bool copy_row(struct statement *insert, const struct raw_row *row, struct error *error)
{
    statement_bind_number(insert, row->rowid);
    for (int i = 0; i + 1 < sqlite3_bind_parameter_count(insert->handle); i++) {
        const struct raw_value *value = &row->values[i];

        if (value->bytes.bytes) {
            statement_bind_blob(insert, value->bytes.bytes, value->bytes.size);
        } else {
            statement_bind_number(insert, value->number);
        }
    }
    return statement_run(insert, error);
}

static bool describe(struct store *store, uint64_t serial, const struct upload_info *info,
                     struct error *error)
{
    AUTO_STATEMENT struct statement insert = statement_prepare(
        store, "INSERT OR IGNORE INTO described VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)");
    const uint64_t numbers[] = {serial,           info->id.high, info->id.low, info->digest.high,
                                info->digest.low, info->start_ns};

    for (size_t i = 0; i < LENGTH_OF(numbers); i++) {
        statement_bind_number(&insert, numbers[i]);
    }
    statement_bind_text(&insert, info->host);
    statement_bind_blob(&insert, info->labels.bytes, info->labels.size);
    statement_bind_number(&insert, info->dimensions);
    statement_bind_text(&insert, buffer_text(&info->problem));
    return statement_run(&insert, error);
}

static bool keep_profile_if_sound(struct store *store, const struct raw_row *row,
                                  struct error *error)
{
    struct blob profile = row->values[1].bytes;
    AUTO_UPLOAD_INFO struct upload_info info = {0};
    AUTO_STATEMENT struct statement insert =
        statement_prepare(store, "INSERT OR IGNORE INTO profiles VALUES (?1, ?3)");

    if (upload_info_read(profile.bytes, profile.size, UPLOAD_CHECK_CHECKSUMS, &info, error)) {
        return describe(store, row->rowid, &info, error) && copy_row(&insert, row, error);
    }
    return error->kind == ERROR_TOO_NEW ? copy_row(&insert, row, error)
                                        : error->kind != ERROR_NO_MEMORY;
}

static bool check_cancel(const struct salvage *salvage, struct error *error)
{
    return !salvage->cancel || !atomic_load(salvage->cancel) || failure(error, "interrupted");
}

static bool is_profile(const struct raw_row *row)
{
    return !row->in_index && strcmp(row->shape, PROFILE_SHAPE) == 0;
}

static bool take_listed(void *context, const struct raw_row *row, struct error *error)
{
    struct salvage *salvage = context;

    if (!check_cancel(salvage, error)) {
        return false;
    }
    if (is_profile(row)) {
        return keep_profile_if_sound(salvage->store, row, error);
    }
    for (size_t i = 0; i < LENGTH_OF(destinations); i++) {
        if (row->in_index == destinations[i].in_index &&
            strcmp(row->shape, destinations[i].shape) == 0) {
            salvage->rows++;
            return copy_row(&salvage->inserts[i], row, error);
        }
    }
    return true;
}

/* Only for a serial that the ledger still has, or what was forgotten could come back. */
static bool take_unlisted(void *context, const struct raw_row *row, struct error *error)
{
    struct salvage *salvage = context;

    if (!is_profile(row)) {
        return true;
    }
    AUTO_STATEMENT struct statement wanted = statement_prepare(
        salvage->store, "SELECT 1 FROM known WHERE serial = ?1"
                        " AND NOT EXISTS (SELECT 1 FROM profiles WHERE serial = ?1)");
    statement_bind_number(&wanted, row->rowid);
    bool is_wanted = statement_next(&wanted);
    return check_cancel(salvage, error) && statement_check(&wanted, error) &&
           (!is_wanted || keep_profile_if_sound(salvage->store, row, error));
}

static bool gather_rows(struct salvage *salvage, const char *path, struct error *error)
{
    uint64_t missing;

    for (size_t i = 0; i < LENGTH_OF(destinations); i++) {
        salvage->inserts[i] = statement_prepare(salvage->store, destinations[i].sql);
    }
    if (!page_reader_visit_listed(salvage->reader, take_listed, salvage, error) ||
        !store_number(
            salvage->store,
            "SELECT count(*) FROM known WHERE serial NOT IN (SELECT serial FROM profiles)",
            &missing, error)) {
        return false;
    }
    if (salvage->rows == 0) {
        return failure(error, "%s: nothing in it is of a hitmap store", path);
    }
    return missing == 0 ||
           page_reader_visit_profiles(salvage->reader, take_unlisted, salvage, error);
}

static bool rebuild_ledger(struct store *store, struct salvage_result *result, struct error *error)
{
    for (size_t i = 0; i < LENGTH_OF(ledger_sources); i++) {
        AUTO_STATEMENT struct statement insert = statement_prepare(store, ledger_sources[i]);

        statement_bind_number(&insert, NS_PER_DAY);
        if (sqlite3_bind_parameter_count(insert.handle) > 1) {
            statement_bind_number(&insert, timestamp_now());
        }
        if (!statement_run(&insert, error)) {
            return false;
        }
    }
    /* A store that cannot tell what it has lost gives up its history, and so the cluster tells. */
    return store_execute(store, finishing, error) &&
           (!result->is_cut_short || store_execute(store, "DELETE FROM runs", error)) &&
           store_number(store, "SELECT count(*) FROM recordings", &result->recordings, error) &&
           store_number(store, "SELECT count(*) FROM recordings WHERE full_rollup = -1",
                        &result->damaged, error);
}

bool salvage_file(const char *path, struct store *fresh, const atomic_bool *cancel,
                  struct salvage_result *result, struct error *error)
{
    CLEANUP(salvage_release) struct salvage salvage = {.store = fresh, .cancel = cancel};

    if (!page_reader_open(path, &salvage.reader, error) ||
        !store_execute(fresh, work_tables, error) || !store_begin_writing(fresh, error)) {
        return false;
    }
    result->is_cut_short = page_reader_is_cut_short(salvage.reader);
    bool filled = gather_rows(&salvage, path, error) && rebuild_ledger(fresh, result, error);
    return store_end(fresh, filled, error);
}
