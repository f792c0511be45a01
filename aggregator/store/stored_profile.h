/* Adding the profiles of a store to a sum, for answers and roll-ups alike. */
#ifndef AGGREGATOR_STORE_STORED_PROFILE_H
#define AGGREGATOR_STORE_STORED_PROFILE_H

#include "aggregator/store/store.h"
#include "common/profile/codec.h"
#include "common/profile/sum.h"

enum stored_in {
    IN_LEDGER,
    IN_ROLLUPS
};

/* An empty sum, with a shard's limit on memory. */
struct profile_sum stored_profile_sum(struct profile_needs needs);

/*
 * Decodes the profile with this serial, or this roll-up, for the caller to own. If it is absent,
 * damaged, or too new for a reader of `reader_format`, that is no failure: `profile` is then NULL,
 * and the error says why.
 */
MUST_CHECK bool stored_profile_read(struct store *store, enum stored_in place, uint64_t number,
                                    struct profile_needs needs, uint32_t reader_format,
                                    struct profile **profile, struct error *error);

/* Appends the sum's file, and empties the sum. Equal members give equal bytes. */
MUST_CHECK bool stored_profile_encode(struct profile_sum *sum, uint32_t reader_format,
                                      struct buffer *out, struct error *error);

#endif
