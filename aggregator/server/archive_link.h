/*
 * What the archiver's thread works with, and the steps that it takes. A step borrows the store only
 * between requests, so that an archive that hangs keeps no repair waiting.
 */
#ifndef AGGREGATOR_SERVER_ARCHIVE_LINK_H
#define AGGREGATOR_SERVER_ARCHIVE_LINK_H

#include "aggregator/server/recovery.h"
#include "aggregator/store/archive_queue.h"
#include "common/cluster/keys.h"

/* Beside the profiles, a shard's archive has these two objects. */
#define ARCHIVE_OWNER_OBJECT "owner"     /* the shard's public key */
#define ARCHIVE_HISTORY_OBJECT "history" /* a Wire__History, all of whose recordings are there */

struct archive_link {
    struct shard_state *state;
    struct object_store *objects;
    struct store store;
    struct key owner;
    enum archive_stage stage;
    struct buffer history; /* as the archive has it */
    atomic_uint_fast64_t give_up_ns;
};

/* refill.c. Has the store note its changes, and finds the stage. It does not touch the archive. */
MUST_CHECK bool refill_begin(struct archive_link *link, struct error *error);

/* Lists the archive. Queues what that lacks, and fetches what the store lacks. */
MUST_CHECK bool refill_compare(struct archive_link *link, struct error *error);

/* Files what was got for these copies. One that is unreadable is filed as damaged, or too new. */
MUST_CHECK bool refill_file(struct archive_link *link, const struct archived_copy *copies,
                            const struct object_transfer *transfers, size_t count,
                            struct error *error);

/* archive_round.c. Works off a part of the queue, and says whether more may wait. */
MUST_CHECK bool archive_round_run(struct archive_link *link, bool *is_behind, struct error *error);

#endif
