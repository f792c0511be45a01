/* Takes thinly sampled lines of hardware samples to the judge's hint pool, and its word back. */
#ifndef COLLECTOR_SHARING_POOLED_HINTS_H
#define COLLECTOR_SHARING_POOLED_HINTS_H

#include "collector/judge/hint_pool.h"
#include "collector/sharing/instance.h"

/* In the pass that comes first. The samples are those of one block. */
MUST_CHECK bool pooled_hints_add(struct block_sums *sums, struct hint_pool *pool,
                                 const struct kept_sample *const *samples, size_t count,
                                 struct error *error);

/* Turns a hint at false sharing round, if most of the instance's loads need the line anyway. */
void pooled_hints_review(struct instance *instance);

#endif
