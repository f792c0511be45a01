/* Pauses between retries: they double, and are drawn at random so that a fleet does not keep step.
 */
#ifndef COMMON_CLUSTER_BACKOFF_H
#define COMMON_CLUSTER_BACKOFF_H

#include <sys/random.h>

#include "common/util/timestamp.h"

/* From 0 to bound - 1; 0 if the bound is. */
static inline uint64_t backoff_jitter(uint64_t bound)
{
    uint64_t bits;

    if (getrandom(&bits, sizeof(bits), GRND_NONBLOCK) != sizeof(bits)) {
        bits = timestamp_monotonic() * UINT64_C(0x9e3779b97f4a7c15);
    }
    return bound ? bits % bound : 0;
}

struct backoff {
    uint64_t step_ns; /* starts as the first pause's bound */
    uint64_t longest_ns;
};

/* Between half the step and all of it. */
static inline uint64_t backoff_next(struct backoff *backoff)
{
    uint64_t step_ns = min_u64(backoff->step_ns, backoff->longest_ns);

    backoff->step_ns = add_saturating(step_ns, step_ns);
    return step_ns - backoff_jitter(step_ns / 2);
}

#endif
