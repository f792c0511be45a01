/* A set of aligned addresses that may also claim a few others. Testing one takes a single load. */
#ifndef COLLECTOR_PERFDATA_ADDRESS_SIEVE_H
#define COLLECTOR_PERFDATA_ADDRESS_SIEVE_H

#include "common/util/array.h"

enum {
    SIEVE_BITS_PER_ADDRESS = 32
};

struct address_sieve {
    uint64_t *bits; /* owned; NULL if memory ran out */
    unsigned shift;
    uint64_t address_mask;
};

/* `alignment` is a power of two, and the bits below it are ignored. */
static inline struct address_sieve address_sieve_new(size_t count, uint64_t alignment)
{
    unsigned shift = (unsigned)__builtin_clzll(count * SIEVE_BITS_PER_ADDRESS + 64);

    return (struct address_sieve){array_new((UINT64_MAX >> shift) / 64 + 1, sizeof(uint64_t)),
                                  shift, ~(alignment - 1)};
}

static inline uint64_t address_sieve_bit(const struct address_sieve *sieve, uint64_t address)
{
    return (address & sieve->address_mask) * 0x9e3779b97f4a7c15 >> sieve->shift;
}

static inline void address_sieve_add(struct address_sieve *sieve, uint64_t address)
{
    uint64_t bit = address_sieve_bit(sieve, address);

    sieve->bits[bit / 64] |= UINT64_C(1) << bit % 64;
}

static inline bool address_sieve_passes(const struct address_sieve *sieve, uint64_t address)
{
    uint64_t bit = address_sieve_bit(sieve, address);

    return sieve->bits[bit / 64] >> bit % 64 & 1;
}

#endif
