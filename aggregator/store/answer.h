/*
 * A shard's part of a query: the merge of exactly the recordings that it was given to own. A
 * roll-up stands in for its members when all of them are wanted; the rest come from the ledger.
 */
#ifndef AGGREGATOR_STORE_ANSWER_H
#define AGGREGATOR_STORE_ANSWER_H

#include <stdatomic.h>

#include "aggregator/store/store.h"
#include "common/profile/gaps.h"
#include "common/profile/profile.h"

/* All borrowed. */
struct question {
    const uint64_t *serials;
    size_t serial_count;
    struct profile_needs needs;
    uint32_t reader_format;
    bool exact; /* give up if any is gone */
    const atomic_bool *cancel;
};

/* Starts zeroed. */
struct answer {
    struct buffer profile; /* a .hitmap file; empty if `is_stale` */
    struct gaps problems;  /* recordings that are gone, damaged or too new, and so left out */
    serial_list damaged_recordings;
    serial_list damaged_rollups; /* the ledger stood in for them */
    bool is_stale;
    uint64_t rollups_read;
    uint64_t recordings_read; /* from the ledger */
};

/* Reads one snapshot. Release the answer after a failure too. */
MUST_CHECK bool answer_question(struct store *store, const struct question *question,
                                struct answer *answer, struct error *error);
void answer_release(struct answer *answer);

#endif
