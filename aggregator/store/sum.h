/* A running merge of stored profiles, for answers and roll-ups alike. */
#ifndef AGGREGATOR_STORE_SUM_H
#define AGGREGATOR_STORE_SUM_H

#include "aggregator/store/store.h"
#include "common/profile/codec.h"

/* Starts zeroed but for `needs`. */
struct stored_sum {
    struct profile_needs needs;
    struct profile *profile; /* owned; NULL until something is added */
    uint64_t compacted_bytes;
};

enum stored_in {
    IN_LEDGER,
    IN_ROLLUPS
};

/*
 * Adds the profile with this serial, or this roll-up. If it is absent or does not decode, `added`
 * is false, the error says why, and the sum can go on. After a false result it cannot.
 */
MUST_CHECK bool sum_add(struct stored_sum *sum, struct store *store, enum stored_in place,
                        uint64_t number, bool *added, struct error *error);

/* The memory that its rows take. */
uint64_t sum_bytes(const struct stored_sum *sum);

/* Appends the finished profile's file. Equal members give equal bytes. */
MUST_CHECK bool sum_encode(struct stored_sum *sum, struct buffer *out, struct error *error);

void sum_release(struct stored_sum *sum);
#define AUTO_SUM CLEANUP(sum_release)

#endif
