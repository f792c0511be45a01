/*
 * Roll-ups: merges of recordings that share a day, and the labels that are not theirs alone. The
 * members of one never change; it is deleted with any of them, and the others then wait for a new
 * one. They keep no dimension but the service, and hold nothing that the ledger does not.
 *
 * A recording's column for each kind names its roll-up. It is 0 for none yet, -1 if the recording
 * is damaged, and -2 if it needs a newer hitmap.
 */
#ifndef AGGREGATOR_STORE_ROLLUP_H
#define AGGREGATOR_STORE_ROLLUP_H

#include "aggregator/store/rollup_merge.h"

enum {
    DEFAULT_ROLLUP_BATCH = 64
};

struct rollup_policy {
    uint64_t batch;            /* this many waiting recordings are due */
    uint64_t quiet_before_ns;  /* and so are any two, if the last arrived before this */
    uint64_t deadline_ns;      /* monotonic: no further batch is begun after it */
    const atomic_bool *cancel; /* borrowed; may be NULL */
};

/* These three add the number of roll-ups that they made to `sealed`. */

/* Seals what is due for ROLLUP_SHARING, together with the group's roll-ups of about that size. */
MUST_CHECK bool rollup_seal_due(struct store *store, const struct rollup_policy *policy,
                                uint64_t *sealed, struct error *error);

/* Gives a ROLLUP_FULL to the members of this ROLLUP_SHARING that have none. `cancel` may be NULL.
 */
MUST_CHECK bool rollup_seal_full(struct store *store, uint64_t sharing_rollup,
                                 const atomic_bool *cancel, uint64_t *sealed, struct error *error);

/* Makes again those of older formats. */
MUST_CHECK bool rollup_renew(struct store *store, enum rollup_kind kind,
                             const struct rollup_policy *policy, uint64_t *sealed,
                             struct error *error);

/* Encodes what the roll-up should hold now. Leaves `out` empty if a member cannot be read. */
MUST_CHECK bool rollup_merge_members(struct store *store, uint64_t rollup, enum rollup_kind kind,
                                     struct buffer *out, struct error *error);

/*
 * Lets the recordings that were too new for the last shard on this store wait for a roll-up again.
 */
MUST_CHECK bool rollup_retry_too_new(struct store *store, struct error *error);

#endif
