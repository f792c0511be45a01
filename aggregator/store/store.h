/*
 * A connection to a shard's SQLite database, and statements on it. schema.c has the tables.
 *
 * A connection belongs to one thread. Readers see a snapshot and never wait for the writer; a
 * commit is on disk when it returns.
 */
#ifndef AGGREGATOR_STORE_STORE_H
#define AGGREGATOR_STORE_STORE_H

#include <pthread.h>
#include <sqlite3.h>

#include "common/util/array.h"
#include "common/util/buffer.h"

#define STORE_FILE_NAME "shard.db"
#define STORE_PAGE_BYTES 16384
#define SQL_UNIX_TIME "CAST(strftime('%s', 'now') AS INTEGER)"

enum {
    STORE_IDLE_STATEMENTS = 32
};

/* Starts zeroed. */
struct store {
    sqlite3 *database;
    sqlite3_stmt *idle[STORE_IDLE_STATEMENTS]; /* prepared for their next use, or NULL */
    size_t next_idle;
    struct buffer path;
    pthread_mutex_t *write_turn; /* borrowed; NULL if the process has no other connection */
    bool writing;
    bool is_damaged; /* this connection has met damage to the file, which a repair would mend */
    bool has_failed_read; /* the last read of a stored profile failed, and not for its contents */
};

enum store_access {
    STORE_CREATE,   /* makes it if it is not there */
    STORE_EXISTING, /* reads and writes */
    STORE_BACKUP,   /* reads a file that nothing else uses, and leaves no trace beside it */
};

/* Both refuse a file that is no store, or is from a newer hitmap. Close it in either case. */
MUST_CHECK bool store_open(struct store *store, const char *folder, enum store_access access,
                           pthread_mutex_t *write_turn, struct error *error);
MUST_CHECK bool store_open_file(struct store *store, const char *path, enum store_access access,
                                struct error *error);
void store_close(struct store *store);
#define AUTO_STORE CLEANUP(store_close)

/* Makes the folder and keeps other shards out of it until `lock` is closed. */
MUST_CHECK bool store_claim_folder(const char *folder, int *lock, struct error *error);

/* Takes note of what SQLite returned, in case it means damage. */
void store_note_result(struct store *store, int result);

MUST_CHECK bool store_execute(struct store *store, const char *sql, struct error *error);

/* The first column of the first row; 0 if there is none. */
MUST_CHECK bool store_number(struct store *store, const char *sql, uint64_t *number,
                             struct error *error);

/* Each successful begin needs a store_end. */
MUST_CHECK bool store_begin_reading(struct store *store, struct error *error);
MUST_CHECK bool store_begin_writing(struct store *store, struct error *error);

/* Commits if `succeeded`, and otherwise rolls back and leaves the error alone. */
bool store_end(struct store *store, bool succeeded, struct error *error);

struct store_space {
    uint64_t store_bytes; /* the database and its log */
    uint64_t free_bytes;  /* on its file system */
    uint64_t room_bytes;  /* for more recordings, leaving enough to checkpoint and to delete */
};

MUST_CHECK bool store_measure(struct store *store, struct store_space *space, struct error *error);

/* Fails if the disk has no room for a profile of this size. */
MUST_CHECK bool store_check_room(struct store *store, uint64_t bytes, struct error *error);

/* Gives the pages of deleted rows back to the file system, a few at a time. */
MUST_CHECK bool store_shrink(struct store *store, struct error *error);

/* A failure is sticky: bind and step freely, then check once. Numbers are stored bit for bit. */
struct statement {
    struct store *store;
    sqlite3_stmt *handle;
    int bound; /* parameters are bound in order */
    bool failed;
    char cause[200];
};

struct statement statement_prepare(struct store *store, const char *sql);
void statement_release(struct statement *statement);
#define AUTO_STATEMENT CLEANUP(statement_release)

/* Text and blobs are borrowed until the statement is reset. */
void statement_bind_number(struct statement *statement, uint64_t number);
void statement_bind_text(struct statement *statement, const char *text);
void statement_bind_blob(struct statement *statement, const void *bytes, size_t size);

/* Moves to the next row. False at the end, or after a failure. */
bool statement_next(struct statement *statement);

/* Makes it ready to be bound again. */
void statement_reset(struct statement *statement);

MUST_CHECK bool statement_check(const struct statement *statement, struct error *error);

/* Steps to the end, resets and checks. */
MUST_CHECK bool statement_run(struct statement *statement, struct error *error);

typedef ARRAY_OF(uint64_t) serial_list;

/* Appends the first column of every row, and checks. */
MUST_CHECK bool statement_numbers(struct statement *statement, serial_list *numbers,
                                  struct error *error);

struct blob {
    const void *bytes;
    size_t size;
};

/* Borrowed until the next step, and never NULL. */
uint64_t statement_number(const struct statement *statement, int column);
const char *statement_text(const struct statement *statement, int column);
struct blob statement_blob(const struct statement *statement, int column);

#endif
