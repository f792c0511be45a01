/*
 * Recordings whose profile is damaged. Each keeps its entry in the ledger, so that reports name it,
 * until a sound copy mends it or it is forgotten.
 */
#ifndef AGGREGATOR_STORE_DAMAGE_H
#define AGGREGATOR_STORE_DAMAGE_H

#include "aggregator/store/store.h"

/* The SQL condition on a row of `recordings`. */
#define DAMAGE_IS_KNOWN \
    "(sharing_rollup = -1 OR full_rollup = -1 OR serial IN (SELECT serial FROM damaged))"

/* Verifies the checksums of a recording's profile. One that is too new to read is sound. */
MUST_CHECK bool damage_check(struct store *store, uint64_t serial, bool *is_damaged,
                             struct error *error);

/*
 * In a transaction of its own, marks these recordings as damaged, and drops these roll-ups for the
 * upkeep to make again. A roll-up with a damaged member stays, as the last good copy of it.
 */
MUST_CHECK bool damage_note(struct store *store, const serial_list *recordings,
                            const serial_list *rollups, struct error *error);

/* Part of the caller's write transaction. */
MUST_CHECK bool damage_mark(struct store *store, uint64_t serial, struct error *error);

/* The same. The profile has the id and digest of the entry. */
MUST_CHECK bool damage_mend(struct store *store, uint64_t serial, struct blob profile,
                            struct error *error);

#endif
