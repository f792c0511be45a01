/* The integrity check of a store. It is safe while the shard runs. */
#ifndef AGGREGATOR_STORE_CHECK_H
#define AGGREGATOR_STORE_CHECK_H

#include "aggregator/store/store.h"
#include "common/profile/gaps.h"

/* Starts zeroed; release `damage`. */
struct check_result {
    uint64_t recordings;
    uint64_t too_new; /* recordings that only a newer hitmap can check */
    uint64_t rollups;
    uint64_t wrong_rollups; /* all of them were dropped */
    uint64_t sealed_rollups;
    struct gaps damage; /* to the file or the ledger, which nothing here can mend */
};

/* SQLite's own check of pages and indexes. Fails at the first fault. */
MUST_CHECK bool store_check_pages(struct store *store, struct error *error);

/*
 * Decodes every recording, and merges each roll-up's members again to compare. Then rebuilds the
 * roll-ups that were wrong, or all of them if `rebuild_all`.
 */
MUST_CHECK bool store_check(struct store *store, bool rebuild_all, struct check_result *result,
                            struct error *error);

#endif
