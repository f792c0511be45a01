#include "aggregator/store/schema.h"

#include <inttypes.h>

#define APPLICATION_ID 1751739760 /* "himp" */
/* The oldest hitmap that may open the store. What only adds to it leaves this alone. */
#define STORE_VERSION 1
#define QUOTED(number) #number
#define TEXT_OF(number) QUOTED(number)

/*
 * `recordings` and `profiles` are the ledger, apart so that a scan reads no blobs. A roll-up is the
 * merge of the recordings that name it. The triggers keep that true: it goes when any of them does.
 * A repair knows rows by the types of their columns: change salvage.c along with any table.
 */
static const char tables[] =
    "CREATE TABLE recordings ("
    "  serial INTEGER PRIMARY KEY AUTOINCREMENT,"
    "  id_high INTEGER NOT NULL, id_low INTEGER NOT NULL,"
    "  digest_high INTEGER NOT NULL, digest_low INTEGER NOT NULL,"
    "  arrived_ns INTEGER NOT NULL, replaces INTEGER NOT NULL,"
    "  filed_ns INTEGER NOT NULL, day INTEGER NOT NULL,"
    "  host TEXT NOT NULL, labels BLOB NOT NULL,"
    "  dimensions INTEGER NOT NULL, problem TEXT NOT NULL,"
    "  sharing_rollup INTEGER NOT NULL DEFAULT 0,"
    "  full_rollup INTEGER NOT NULL DEFAULT 0,"
    "  UNIQUE (id_high, id_low));"
    "CREATE INDEX recordings_by_time ON recordings (filed_ns);"
    "CREATE INDEX recordings_by_host ON recordings (host, filed_ns);"
    "CREATE INDEX recordings_by_sharing ON recordings (sharing_rollup, day, labels, arrived_ns);"
    "CREATE INDEX recordings_by_full ON recordings (full_rollup, day, labels, arrived_ns);"
    "CREATE TABLE profiles (serial INTEGER PRIMARY KEY, profile BLOB NOT NULL);"
    "CREATE TABLE rollups ("
    "  rollup INTEGER PRIMARY KEY AUTOINCREMENT,"
    "  kind INTEGER NOT NULL, recordings INTEGER NOT NULL, profile BLOB NOT NULL);"
    "CREATE TABLE sightings ("
    "  shard INTEGER NOT NULL, host TEXT NOT NULL, labels BLOB NOT NULL, day INTEGER NOT NULL,"
    "  first_ns INTEGER NOT NULL, last_ns INTEGER NOT NULL,"
    "  PRIMARY KEY (shard, day, host, labels)) WITHOUT ROWID;"
    "CREATE TABLE state (draining INTEGER NOT NULL);"
    "INSERT INTO state VALUES (0);"
    "CREATE TRIGGER recording_deleted AFTER DELETE ON recordings BEGIN"
    "  DELETE FROM profiles WHERE serial = old.serial;"
    "  DELETE FROM rollups WHERE rollup IN (old.sharing_rollup, old.full_rollup);"
    "END;"
    "CREATE TRIGGER rollup_deleted AFTER DELETE ON rollups BEGIN"
    "  UPDATE recordings SET sharing_rollup = 0 WHERE sharing_rollup = old.rollup;"
    "  UPDATE recordings SET full_rollup = 0 WHERE full_rollup = old.rollup;"
    "END;"
    "PRAGMA application_id = " TEXT_OF(APPLICATION_ID) ";"
                                                       "PRAGMA user_version = " TEXT_OF(
                                                           STORE_VERSION) ";";

/*
 * What came after the first version, each with an object that shows it to be there. A shard of that
 * version names its columns, and so can still use the store.
 */
static const struct {
    const char *object;
    const char *sql;
} additions[] = {
    {"rollups_by_format", "ALTER TABLE rollups ADD COLUMN format INTEGER NOT NULL DEFAULT 1;"
                          "CREATE INDEX rollups_by_format ON rollups (kind, format);"},
    {"runs",
     "CREATE TABLE runs ("
     "  run INTEGER PRIMARY KEY, last_serial INTEGER NOT NULL, noted_ns INTEGER NOT NULL);"
     /* No query uses it: it is a second copy, for a repair. */
     "CREATE INDEX runs_again ON runs (last_serial, noted_ns, run);"
     "CREATE TABLE receipts ("
     "  shard INTEGER NOT NULL, run INTEGER NOT NULL, day INTEGER NOT NULL, host TEXT NOT NULL,"
     "  labels BLOB NOT NULL, first_ns INTEGER NOT NULL, last_ns INTEGER NOT NULL,"
     "  last_serial INTEGER NOT NULL,"
     "  PRIMARY KEY (shard, run, day, host, labels)) WITHOUT ROWID;"
     "CREATE TABLE senders ("
     "  host TEXT PRIMARY KEY, key_name TEXT NOT NULL, version TEXT NOT NULL) WITHOUT ROWID;"
     "CREATE TABLE damaged (serial INTEGER PRIMARY KEY);"
     "CREATE TRIGGER recording_unlisted AFTER DELETE ON recordings BEGIN"
     "  DELETE FROM damaged WHERE serial = old.serial;"
     "END;"
     "ALTER TABLE state ADD COLUMN expired_before_ns INTEGER NOT NULL DEFAULT 0;"},
    /* archive_queue.h explains these. `archive` has a row once the shard has been given one. */
    {"archive",
     "CREATE TABLE archive (stage INTEGER NOT NULL, address TEXT NOT NULL);"
     "CREATE TABLE archive_queue (serial INTEGER PRIMARY KEY, noted INTEGER NOT NULL);"
     "CREATE TABLE archive_deletions ("
     "  id_high INTEGER, id_low INTEGER, digest_high INTEGER, digest_low INTEGER,"
     "  arrived_ns INTEGER, replaces INTEGER, filed_ns INTEGER,"
     "  noted INTEGER NOT NULL, is_done INTEGER NOT NULL,"
     "  PRIMARY KEY (id_high, id_low, digest_high, digest_low, arrived_ns, replaces, filed_ns))"
     "  WITHOUT ROWID;"
     /* With every column, so that it is a second copy for a repair. */
     "CREATE INDEX archive_deletions_waiting ON archive_deletions (id_high, id_low, digest_high,"
     "  digest_low, arrived_ns, replaces, filed_ns, noted, is_done) WHERE is_done = 0;"
     "CREATE TRIGGER archive_added AFTER INSERT ON recordings"
     " WHEN EXISTS (SELECT 1 FROM archive) BEGIN"
     "  INSERT INTO archive_queue VALUES (new.serial, " SQL_UNIX_TIME ");"
     "  DELETE FROM archive_deletions"
     "  WHERE (id_high, id_low, digest_high, digest_low, arrived_ns, replaces, filed_ns) ="
     "   (new.id_high, new.id_low, new.digest_high, new.digest_low, new.arrived_ns, new.replaces,"
     "    new.filed_ns);"
     "END;"
     "CREATE TRIGGER archive_deleted AFTER DELETE ON recordings"
     " WHEN EXISTS (SELECT 1 FROM archive) BEGIN"
     "  DELETE FROM archive_queue WHERE serial = old.serial;"
     "  INSERT OR REPLACE INTO archive_deletions VALUES (old.id_high, old.id_low, old.digest_high,"
     "   old.digest_low, old.arrived_ns, old.replaces, old.filed_ns, " SQL_UNIX_TIME ", 0);"
     "END;"},
};

static bool has_object(struct store *store, const char *name, bool *has, struct error *error)
{
    AUTO_STATEMENT struct statement query =
        statement_prepare(store, "SELECT 1 FROM sqlite_schema WHERE name = ?");

    statement_bind_text(&query, name);
    *has = statement_next(&query);
    return statement_check(&query, error);
}

static bool make_addition(struct store *store, size_t index, struct error *error)
{
    bool is_done;

    if (!has_object(store, additions[index].object, &is_done, error)) {
        return false;
    }
    if (is_done) {
        return true;
    }
    if (!store_begin_writing(store, error)) {
        return false;
    }
    /* Another process may have come first. */
    bool added = has_object(store, additions[index].object, &is_done, error) &&
                 (is_done || store_execute(store, additions[index].sql, error));
    return store_end(store, added, error);
}

bool store_upgrade_schema(struct store *store, struct error *error)
{
    for (size_t i = 0; i < LENGTH_OF(additions); i++) {
        if (!make_addition(store, i, error)) {
            return false;
        }
    }
    return true;
}

static bool create_tables(struct store *store, struct error *error)
{
    return store_execute(store, "PRAGMA auto_vacuum = INCREMENTAL", error) &&
           store_begin_writing(store, error) &&
           store_end(store, store_execute(store, tables, error), error);
}

bool store_ensure_schema(struct store *store, bool may_create, struct error *error)
{
    const char *path = buffer_text(&store->path);
    uint64_t application;
    uint64_t version;
    uint64_t objects;

    /* For a new file, and for one whose header is lost: SQLite needs it to write the log back. */
    if (!store_execute(store, "PRAGMA page_size = " TEXT_OF(STORE_PAGE_BYTES), error) ||
        !store_number(store, "PRAGMA application_id", &application, error) ||
        !store_number(store, "PRAGMA user_version", &version, error)) {
        return false;
    }
    if (application == APPLICATION_ID) {
        return version <= STORE_VERSION ||
               failure(error,
                       "%s: store version %" PRIu64 " is from a newer hitmap; this one reads "
                       "version %d, so upgrade it",
                       path, version, STORE_VERSION);
    }
    if (!store_number(store, "SELECT count(*) FROM sqlite_schema", &objects, error)) {
        return false;
    }
    if (!may_create || objects > 0 || application != 0) {
        return failure(error, "%s: not the store of a hitmap shard", path);
    }
    return create_tables(store, error);
}
