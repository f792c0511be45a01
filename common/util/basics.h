/* Small helpers that every module uses. We assume GCC or Clang on 64-bit Linux. */
#ifndef COMMON_UTIL_BASICS_H
#define COMMON_UTIL_BASICS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

__extension__ typedef unsigned __int128 uint128;

#define LENGTH_OF(array) (sizeof(array) / sizeof((array)[0]))

/* For a hot function whose constant arguments should unroll its loops and remove its branches. */
#define ALWAYS_INLINE inline __attribute__((always_inline))

#define NS_PER_SECOND UINT64_C(1000000000)

/* Calls `function(&variable)` when the variable goes out of scope. */
#define CLEANUP(function) __attribute__((cleanup(function)))
#define AUTO_FREE CLEANUP(free_pointer_at)
#define AUTO_CLOSE CLEANUP(close_descriptor_at)

static inline void free_pointer_at(void *address)
{
    free(*(void **)address);
}

static inline void close_descriptor_at(const int *descriptor)
{
    if (*descriptor >= 0) {
        (void)close(*descriptor);
    }
}

/* Hands a pointer on from a variable with a cleanup: returns it and clears the variable. */
#define TAKE(variable)                            \
    __extension__({                               \
        __typeof__(variable) taken_ = (variable); \
        (variable) = NULL;                        \
        taken_;                                   \
    })

/* Starts to fetch a cache line. Any address will do. */
static ALWAYS_INLINE void prefetch(const void *address)
{
    __builtin_prefetch(address);
    /* GCC takes a function that only prefetches to have no effect, and drops the calls to it. */
    __asm__ volatile("");
}

static inline uint64_t min_u64(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t max_u64(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* -1, 0 or 1. Comparators compare; they never subtract. */
static inline int compare_u64(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

/* Stops at UINT64_MAX. Unlike wrapping it stays monotonic, and it is still associative. */
static inline uint64_t add_saturating(uint64_t a, uint64_t b)
{
    uint64_t sum;

    return __builtin_add_overflow(a, b, &sum) ? UINT64_MAX : sum;
}

#endif
