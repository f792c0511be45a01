/* The ledger: every recording that a shard holds, once, with its profile as it was sent. */
#ifndef AGGREGATOR_STORE_LEDGER_H
#define AGGREGATOR_STORE_LEDGER_H

#include "aggregator/store/archive_queue.h"
#include "aggregator/store/store.h"
#include "common/cluster/stored_copy.h"

/* The host of an entry that was pieced together without its profile. Any copy replaces that. */
#define LEDGER_UNKNOWN_HOST "an unknown host"

/* All borrowed. */
struct arrival {
    const struct upload_info *info;
    struct blob profile; /* empty only if the archive's copy is damaged */
    uint64_t arrived_ns;
    bool replaces;
    bool adopted; /* another shard or a backup had it: stored_copy_precedence settles a conflict */
    bool from_archive; /* the shard's own, which it takes even while it is draining */
};

/* A recording is filed under its start, or under its arrival if it is undated. */
uint64_t arrival_filed_ns(const struct arrival *arrival);

enum filing {
    FILING_STORED, /* or it mended a damaged copy */
    FILING_DUPLICATE,
    FILING_CONFLICT,
    FILING_DRAINING,
};

struct receipt {
    enum filing filing;
    uint64_t filed_ns; /* these two are of the copy that the shard now has */
    uint64_t serial;
};

/* These four are parts of the caller's write transaction. */
MUST_CHECK bool ledger_add(struct store *store, const struct arrival *arrival,
                           struct receipt *receipt, struct error *error);
MUST_CHECK bool ledger_supersede(struct store *store, const struct stored_copy *elsewhere,
                                 struct error *error);
MUST_CHECK bool ledger_note_sender(struct store *store, const char *host, const char *key_name,
                                   const char *version, struct error *error);
MUST_CHECK bool ledger_set_draining(struct store *store, bool draining, struct error *error);

/* Borrowed for the length of a visit. */
struct ledger_entry {
    struct stored_copy copy;
    const char *host;
};

typedef bool ledger_visitor(void *context, const struct ledger_entry *entry, struct error *error);

/*
 * Visits all the selected recordings, or fails; never just some. A window with no end takes a
 * recording from the future by its arrival. It reads one whole index, outside any transaction of
 * the caller's.
 */
MUST_CHECK bool ledger_scan(struct store *store, const struct selection *selection,
                            ledger_visitor *visit, void *context, struct error *error);

/* Appends a recording's .hitmap file, or nothing if it is gone. */
MUST_CHECK bool ledger_fetch(struct store *store, uint64_t serial, struct buffer *profile,
                             struct error *error);

/* Deletes a few in each transaction, so that uploads go on between them. */
MUST_CHECK bool ledger_delete(struct store *store, const serial_list *serials, struct error *error);

/* Puts "recording ID of HOST" before the error's message. */
void ledger_name_in_error(struct store *store, uint64_t serial, struct error *error);

struct ledger_totals {
    uint64_t recordings;
    uint64_t rollups;
    uint64_t awaiting_rollup;
    uint64_t damaged; /* these two as far as has been found */
    uint64_t too_new;
    uint64_t from_the_future;
    struct archive_lag archive_lag;
    bool draining;
};

MUST_CHECK bool ledger_count(struct store *store, struct ledger_totals *totals,
                             struct error *error);

struct host_summary {
    const char *name;
    uint64_t recordings;
    uint64_t latest_ns; /* a recording from the future counts by its arrival */
    uint64_t from_the_future;
    const char *key_name; /* these two are of its latest upload; empty if unknown */
    const char *version;
    const char *problem; /* of its latest recording; empty if it could sample */
};

typedef ARRAY_OF(struct host_summary) host_summary_list;

/* Appends every host, by name. The strings are put in `arena`. */
MUST_CHECK bool ledger_hosts(struct store *store, struct arena *arena, host_summary_list *hosts,
                             struct error *error);

#endif
