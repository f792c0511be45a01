#include "aggregator/store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "aggregator/store/schema.h"
#include "common/cluster/limits.h"
#include "common/util/file.h"

enum {
    BUSY_TIMEOUT_MS = 60000, /* only another process, such as a check, can make us wait */
    RESERVED_SHARE = 16,
    SHRINK_STEPS = 16
};

#define RESERVED_LIMIT_BYTES (256 * MIB)

/* Debian's SQLite overwrites deleted pages, which takes the very space that deleting is to free. */
static const char connection_settings[] = "PRAGMA journal_mode = WAL;"
                                          "PRAGMA synchronous = FULL;"
                                          "PRAGMA secure_delete = FAST;"
                                          "PRAGMA cell_size_check = ON;"
                                          "PRAGMA temp_store = MEMORY;"
                                          "PRAGMA journal_size_limit = 33554432;";

static bool connect_database(struct store *store, enum store_access access, struct error *error)
{
    const char *path = buffer_text(&store->path);
    int flags = SQLITE_OPEN_NOMUTEX |
                (access == STORE_BACKUP ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE) |
                (access == STORE_CREATE ? SQLITE_OPEN_CREATE : 0);
    struct stat status;

    if (!buffer_check(&store->path, error)) {
        return false;
    }
    if (access != STORE_CREATE && stat(path, &status) != 0) {
        return failure_errno(error, "%s: cannot open", path);
    }
    if (sqlite3_open_v2(path, &store->database, flags, NULL) != SQLITE_OK ||
        sqlite3_busy_timeout(store->database, BUSY_TIMEOUT_MS) != SQLITE_OK) {
        store_note_result(store, sqlite3_errcode(store->database)); /* opening reads the header */
        return failure(error, "%s: %s", path, sqlite3_errmsg(store->database));
    }
    return store_ensure_schema(store, access == STORE_CREATE, error) &&
           (access == STORE_BACKUP || (store_execute(store, connection_settings, error) &&
                                       store_upgrade_schema(store, error)));
}

/* SQLite would read a relative path that starts with "file:" as a URI. */
static const char *anchor_for(const char *path)
{
    return strncmp(path, "file:", strlen("file:")) == 0 ? "./" : "";
}

bool store_open(struct store *store, const char *folder, enum store_access access,
                pthread_mutex_t *write_turn, struct error *error)
{
    *store = (struct store){.write_turn = write_turn};
    buffer_printf(&store->path, "%s%s/" STORE_FILE_NAME, anchor_for(folder), folder);
    return connect_database(store, access, error);
}

bool store_open_file(struct store *store, const char *path, enum store_access access,
                     struct error *error)
{
    *store = (struct store){0};
    buffer_printf(&store->path, "%s%s", anchor_for(path), path);
    return connect_database(store, access, error);
}

void store_close(struct store *store)
{
    for (size_t i = 0; i < LENGTH_OF(store->idle); i++) {
        (void)sqlite3_finalize(store->idle[i]);
    }
    (void)sqlite3_close(store->database);
    buffer_release(&store->path);
    *store = (struct store){0};
}

bool store_claim_folder(const char *folder, int *lock, struct error *error)
{
    if (!file_make_folders(folder, 0700, error)) {
        return false;
    }
    *lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (*lock < 0) {
        return failure_errno(error, "%s: cannot open", folder);
    }
    if (flock(*lock, LOCK_EX | LOCK_NB) == 0) {
        return true;
    }
    return errno == EWOULDBLOCK ? failure(error, "%s: a shard is already running on it", folder)
                                : failure_errno(error, "%s: cannot lock", folder);
}

void store_note_result(struct store *store, int result)
{
    int detail = result == SQLITE_IOERR ? sqlite3_extended_errcode(store->database) : 0;
    bool is_unreadable = detail == SQLITE_IOERR_READ || detail == SQLITE_IOERR_CORRUPTFS;

    store->is_damaged |= result == SQLITE_CORRUPT || result == SQLITE_NOTADB || is_unreadable;
}

bool store_execute(struct store *store, const char *sql, struct error *error)
{
    int result = sqlite3_exec(store->database, sql, NULL, NULL, NULL);

    store_note_result(store, result);
    return result == SQLITE_OK ||
           failure(error, "%s: %s", buffer_text(&store->path), sqlite3_errmsg(store->database));
}

bool store_number(struct store *store, const char *sql, uint64_t *number, struct error *error)
{
    AUTO_STATEMENT struct statement query = statement_prepare(store, sql);

    *number = statement_next(&query) ? statement_number(&query, 0) : 0;
    return statement_check(&query, error);
}

bool store_begin_reading(struct store *store, struct error *error)
{
    return store_execute(store, "BEGIN", error);
}

/* SQLite's own lock would do, but its waiters poll, and a busy writer can starve them. */
bool store_begin_writing(struct store *store, struct error *error)
{
    if (store->write_turn) {
        (void)pthread_mutex_lock(store->write_turn);
    }
    store->writing = true;
    return store_execute(store, "BEGIN IMMEDIATE", error) || store_end(store, false, error);
}

bool store_end(struct store *store, bool succeeded, struct error *error)
{
    /* SQLite refuses to commit once it has met damage, even if the transaction only read. */
    bool committed = succeeded && (!store->writing || store_execute(store, "COMMIT", error));

    /* Some failures, a full disk among them, have rolled back already. */
    if (!sqlite3_get_autocommit(store->database)) {
        (void)sqlite3_exec(store->database, "ROLLBACK", NULL, NULL, NULL);
    }
    if (store->writing && store->write_turn) {
        (void)pthread_mutex_unlock(store->write_turn);
    }
    store->writing = false;
    return committed;
}

static uint64_t size_or_zero(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 ? (uint64_t)status.st_size : 0;
}

bool store_measure(struct store *store, struct store_space *space, struct error *error)
{
    const char *path = sqlite3_db_filename(store->database, "main");
    uint64_t log_bytes = size_or_zero(sqlite3_filename_wal(path));
    struct statvfs disk;
    uint64_t free_pages;
    uint64_t page_bytes;

    if (statvfs(path, &disk) != 0) {
        return failure_errno(error, "%s: cannot measure its file system", path);
    }
    if (!store_number(store, "PRAGMA freelist_count", &free_pages, error) ||
        !store_number(store, "PRAGMA page_size", &page_bytes, error)) {
        return false;
    }
    space->store_bytes = size_or_zero(path) + log_bytes;
    space->free_bytes = disk.f_bavail * disk.f_frsize;

    /* A checkpoint copies the log into the database, so it needs as much again. */
    uint64_t reserved =
        log_bytes + min_u64(disk.f_blocks * disk.f_frsize / RESERVED_SHARE, RESERVED_LIMIT_BYTES);
    uint64_t usable = space->free_bytes + free_pages * page_bytes;
    bool is_measured = disk.f_blocks > 0; /* some file systems report no size at all */
    space->room_bytes = is_measured ? usable - min_u64(usable, reserved) : UINT64_MAX;
    return true;
}

/* The log holds a second copy until it is checkpointed. */
bool store_check_room(struct store *store, uint64_t bytes, struct error *error)
{
    struct store_space space;

    if (!store_measure(store, &space, error)) {
        return false;
    }
    return space.room_bytes >= 2 * bytes ||
           failure(error, "%s: the disk is full, but for %" PRIu64 " KiB that are kept in reserve",
                   buffer_text(&store->path), space.free_bytes / 1024);
}

/* Up to SQLite 3.51.2, a checkpoint beside another connection's write can corrupt the file. */
static bool checkpoint(struct store *store, struct error *error)
{
    if (store->write_turn) {
        (void)pthread_mutex_lock(store->write_turn);
    }
    bool done = store_execute(store, "PRAGMA wal_checkpoint(PASSIVE)", error);
    if (store->write_turn) {
        (void)pthread_mutex_unlock(store->write_turn);
    }
    return done;
}

bool store_shrink(struct store *store, struct error *error)
{
    uint64_t free_pages = 0;

    for (size_t step = 0; step < SHRINK_STEPS; step++) {
        if (!store_number(store, "PRAGMA freelist_count", &free_pages, error)) {
            return false;
        }
        if (free_pages == 0) {
            break;
        }
        if (!store_begin_writing(store, error) ||
            !store_end(store, store_execute(store, "PRAGMA incremental_vacuum(256)", error),
                       error)) {
            return false;
        }
    }
    return checkpoint(store, error);
}
