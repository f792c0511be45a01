/*
 * Filling a new store with what a damaged file still holds. The ledger is there three times over:
 * as entries, as indexes of those, and as the profiles, which have checksums. Each is made good
 * from the others, so only a profile's own bytes cannot be replaced. Roll-ups are left behind.
 *
 * It reads the file once, or twice if a profile is missing, and takes about 400 bytes of memory for
 * each recording.
 */
#ifndef AGGREGATOR_STORE_SALVAGE_H
#define AGGREGATOR_STORE_SALVAGE_H

#include <stdatomic.h>

#include "aggregator/store/store.h"

struct salvage_result {
    uint64_t recordings;
    uint64_t damaged;  /* of those: they keep their entries, so that reports name them */
    bool is_cut_short; /* so others may be gone without a trace */
};

/* `fresh` is empty. Fails if the file has nothing of a store. `cancel` may be NULL. */
MUST_CHECK bool salvage_file(const char *path, struct store *fresh, const atomic_bool *cancel,
                             struct salvage_result *result, struct error *error);

#endif
