/* Reading the profiles of a store, for answers and roll-ups alike. */
#ifndef AGGREGATOR_STORE_STORED_PROFILE_H
#define AGGREGATOR_STORE_STORED_PROFILE_H

#include "aggregator/store/store.h"
#include "common/profile/profile_file.h"

enum stored_in {
    IN_LEDGER,
    IN_ROLLUPS
};

/* The profile with this serial, or this roll-up. Its bytes are read as they are needed. */
MUST_CHECK bool stored_profile_open(struct store *store, enum stored_in place, uint64_t number,
                                    struct profile_file *file, struct error *error);

/*
 * After opening or reading one has failed: whether that is because it is absent, damaged or too
 * new, so that the work can go on without it.
 */
bool stored_profile_is_at_fault(const struct store *store, const struct error *error);

#endif
