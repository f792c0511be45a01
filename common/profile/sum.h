/*
 * The one way to add up many profiles: files, a shard's ledger and the shards' answers alike.
 *
 * It keeps every table that any of them has, and its memory follows the result, not their number.
 */
#ifndef COMMON_PROFILE_SUM_H
#define COMMON_PROFILE_SUM_H

#include "common/profile/profile.h"
#include "common/util/parallel.h"

/* Starts zeroed but for the first two. */
struct profile_sum {
    struct profile_needs needs;  /* as the parts were decoded or collected */
    uint64_t memory_limit_bytes; /* for its rows */
    size_t expected_parts;       /* a saving, and 0 if unknown */
    struct profile *profile;     /* owned; NULL until something is added */
    uint64_t compacted_bytes;
};

/*
 * Takes the part over, and clears the pointer. Passing the limit is ERROR_REFUSED. One service's
 * part is added to its recordings, or to other such parts.
 */
MUST_CHECK bool profile_sum_add(struct profile_sum *sum, struct profile **part,
                                struct error *error);

/* The memory that its rows take. */
uint64_t profile_sum_bytes(const struct profile_sum *sum);

/* Gives the caller the finished result, which is empty if nothing was added. */
MUST_CHECK bool profile_sum_take(struct profile_sum *sum, struct profile **profile,
                                 struct error *error);

void profile_sum_release(struct profile_sum *sum);
#define AUTO_PROFILE_SUM CLEANUP(profile_sum_release)

/* Each worker adds to a sum of its own, and those are added up at the end. */
struct profile_sums {
    struct profile_sum of_worker[PARALLEL_WORKER_LIMIT];
    size_t count;
};

void profile_sums_init(struct profile_sums *sums, struct profile_needs needs, size_t count);
MUST_CHECK bool profile_sums_take(struct profile_sums *sums, struct profile **profile,
                                  struct error *error);
void profile_sums_release(struct profile_sums *sums);

#endif
