/*
 * Roll-ups: merges of a batch of recordings that share a day and a label set. Each is sealed once
 * and never changes; it is deleted with any of its members, which then wait for a new one. They
 * keep no optional dimension, and hold nothing that the ledger does not.
 */
#ifndef AGGREGATOR_STORE_ROLLUP_H
#define AGGREGATOR_STORE_ROLLUP_H

#include <stdatomic.h>

#include "aggregator/store/ledger.h"

/* Stored. A recording is in one of each: the first is cheap, so it keeps up with any upload rate.
 */
enum rollup_kind {
    ROLLUP_SHARING, /* what hunt, diff and c2c read */
    ROLLUP_FULL,
    ROLLUP_KIND_COUNT,
};

enum {
    DEFAULT_ROLLUP_BATCH = 64
};

struct profile_needs rollup_contents(enum rollup_kind kind);

/* The column of `recordings` that names its roll-up: 0 for none yet, and -1 if it is damaged. */
const char *rollup_column(enum rollup_kind kind);

struct rollup_policy {
    uint64_t batch;            /* this many waiting recordings are due */
    uint64_t quiet_before_ns;  /* and so are any two, if the last arrived before this */
    uint64_t deadline_ns;      /* monotonic: no further batch is begun after it */
    const atomic_bool *cancel; /* borrowed; may be NULL */
};

/* Seals what is due, and adds the number of new roll-ups to `sealed`. */
MUST_CHECK bool rollup_seal_due(struct store *store, enum rollup_kind kind,
                                const struct rollup_policy *policy, uint64_t *sealed,
                                struct error *error);

#endif
