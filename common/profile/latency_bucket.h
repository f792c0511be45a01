/*
 * Latency histograms have fixed buckets: one per value below 16, then eight per doubling, so a
 * bucket's middle is within 6% of every value in it.
 */
#ifndef COMMON_PROFILE_LATENCY_BUCKET_H
#define COMMON_PROFILE_LATENCY_BUCKET_H

#include "common/util/basics.h"

enum {
    LATENCY_BUCKET_COUNT = 496
};

static inline uint64_t latency_bucket_of(uint64_t weight)
{
    if (weight < 16) {
        return weight;
    }
    uint64_t shift = 60 - (uint64_t)__builtin_clzll(weight);
    return 8 * shift + (weight >> shift);
}

/* The least and the greatest weight in a bucket. */
static inline uint64_t latency_bucket_low(uint64_t bucket)
{
    if (bucket >= LATENCY_BUCKET_COUNT) {
        return UINT64_MAX;
    }
    return bucket < 16 ? bucket : (8 + bucket % 8) << (bucket / 8 - 1);
}

static inline uint64_t latency_bucket_high(uint64_t bucket)
{
    return bucket >= LATENCY_BUCKET_COUNT - 1 ? UINT64_MAX : latency_bucket_low(bucket + 1) - 1;
}

#endif
