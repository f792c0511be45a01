/* Which timer samples of an inferred block were waits for a contended line. */
#ifndef COLLECTOR_SHARING_CONTENDED_STALLS_H
#define COLLECTOR_SHARING_CONTENDED_STALLS_H

#include "collector/judge/pooling.h"
#include "collector/sharing/block_sums.h"

/* The first pass over the blocks: adds one to the pool. `sums` only lends its collection. */
MUST_CHECK bool contended_stalls_pool(const struct block_sums *sums, struct stall_pool *pool,
                                      const struct kept_sample **samples, size_t count,
                                      struct error *error);

/* The second: keeps those that count at the front of `samples`, and fills `sums->pooled`. */
MUST_CHECK bool contended_stalls_keep(struct block_sums *sums, const struct stall_pool *pool,
                                      const struct kept_sample **samples, size_t *count,
                                      struct error *error);

#endif
