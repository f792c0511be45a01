/*
 * What a store still owes its archive: recordings to copy there, and objects to delete. Triggers
 * note both in the transaction that changes the ledger, whichever hitmap makes it.
 *
 * A deletion is remembered for a day after it is done. A request that timed out may yet put the
 * object back, and a refill must not take it.
 */
#ifndef AGGREGATOR_STORE_ARCHIVE_QUEUE_H
#define AGGREGATOR_STORE_ARCHIVE_QUEUE_H

#include "aggregator/store/archived_copy.h"
#include "aggregator/store/store.h"

/* How far a store has come with its archive. The numbers are stored. */
enum archive_stage {
    ARCHIVE_UNSEEN = 0,       /* the store had recordings before it was given this archive */
    ARCHIVE_UNSEEN_EMPTY = 1, /* it had none, so the archive may have many that it lacks */
    ARCHIVE_REFILLING = 2,
    ARCHIVE_FOLLOWING = 3,
};

/* Has the triggers note changes from now on. If the address is new, every recording waits. */
MUST_CHECK bool archive_queue_begin(struct store *store, const char *address,
                                    enum archive_stage *stage, struct error *error);
MUST_CHECK bool archive_queue_set_stage(struct store *store, enum archive_stage stage,
                                        struct error *error);

/*
 * Makes the queue agree with a listing of the archive, which must be as it is now. What is left in
 * `listed` is what the ledger lacks and has not deleted.
 */
MUST_CHECK bool archive_queue_compare(struct store *store, archived_copy_list *listed,
                                      struct error *error);

/* Queues a recording again, if there is an archive. A part of a write transaction. */
MUST_CHECK bool archive_queue_add(struct store *store, uint64_t serial, struct error *error);

/* Queues the recordings that are damaged, for which the archive may have a sound copy. */
MUST_CHECK bool archive_queue_add_damaged(struct store *store, struct error *error);

/* One appends the first recordings that wait; the other takes them off the queue, and commits. */
MUST_CHECK bool archive_queue_next_copies(struct store *store, size_t limit,
                                          archived_copy_list *copies, struct error *error);
MUST_CHECK bool archive_queue_finish_copies(struct store *store, const archived_copy_list *copies,
                                            struct error *error);

/* The same for deletions. That of a replaced copy waits until its successor is in the archive. */
MUST_CHECK bool archive_queue_next_deletions(struct store *store, size_t limit,
                                             archived_copy_list *copies, struct error *error);
MUST_CHECK bool archive_queue_finish_deletions(struct store *store,
                                               const archived_copy_list *copies,
                                               struct error *error);

/* These three are parts of the write transaction that files an object. */
MUST_CHECK bool archive_queue_is_deleted(struct store *store, const struct archived_copy *fetched,
                                         bool *is_deleted, struct error *error);
MUST_CHECK bool archive_queue_remove(struct store *store, uint64_t serial, struct error *error);

/* Has the object deleted if the ledger prefers another copy of its recording. */
MUST_CHECK bool archive_queue_drop_if_unused(struct store *store,
                                             const struct archived_copy *fetched,
                                             struct error *error);

struct archive_lag {
    uint64_t copies;
    uint64_t deletions;
    uint64_t since_seconds; /* the Unix time at which the oldest of them began to wait, or 0 */
};

MUST_CHECK bool archive_queue_measure(struct store *store, struct archive_lag *lag,
                                      struct error *error);

#endif
