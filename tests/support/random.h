/* Seeded random numbers for property tests. */
#ifndef TESTS_SUPPORT_RANDOM_H
#define TESTS_SUPPORT_RANDOM_H

#include <stdint.h>

/* SplitMix64; `state` starts as the seed. */
uint64_t random_next(uint64_t *state);

/* From 0 to bound - 1. */
uint64_t random_below(uint64_t *state, uint64_t bound);

#endif
