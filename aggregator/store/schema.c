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

/* Since format 2. A shard of format 1 names its columns, so it can still use the store. */
static const char rollup_formats[] =
    "ALTER TABLE rollups ADD COLUMN format INTEGER NOT NULL DEFAULT 1;"
    "CREATE INDEX rollups_by_format ON rollups (kind, format);";

static bool has_rollup_formats(struct store *store, uint64_t *has, struct error *error)
{
    return store_number(
        store, "SELECT count(*) FROM sqlite_schema WHERE name = 'rollups_by_format'", has, error);
}

bool store_upgrade_schema(struct store *store, struct error *error)
{
    uint64_t is_done;

    if (!has_rollup_formats(store, &is_done, error)) {
        return false;
    }
    if (is_done) {
        return true;
    }
    if (!store_begin_writing(store, error)) {
        return false;
    }
    /* Another process may have come first. */
    bool upgraded = has_rollup_formats(store, &is_done, error) &&
                    (is_done || store_execute(store, rollup_formats, error));
    return store_end(store, upgraded, error);
}

static bool create_tables(struct store *store, struct error *error)
{
    return store_execute(store, "PRAGMA page_size = 16384; PRAGMA auto_vacuum = INCREMENTAL;",
                         error) &&
           store_begin_writing(store, error) &&
           store_end(store, store_execute(store, tables, error), error);
}

bool store_ensure_schema(struct store *store, bool may_create, struct error *error)
{
    const char *path = buffer_text(&store->path);
    uint64_t application;
    uint64_t version;
    uint64_t objects;

    if (!store_number(store, "PRAGMA application_id", &application, error) ||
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
