/*
 * The slots of a cache that starts small and grows while it keeps missing: most recordings have a
 * handful of processes, and some have thousands. A zeroed slot must match nothing.
 */
#ifndef COLLECTOR_COLLECT_CACHE_H
#define COLLECTOR_COLLECT_CACHE_H

#include "common/util/array.h"

enum {
    CACHE_FIRST_SLOTS = 128,
    CACHE_SLOT_LIMIT = 1 << 17,
    CACHE_MISSES_PER_SLOT = 2
};

struct cache {
    void *slots; /* owned */
    size_t mask;
    size_t misses;
};

MUST_CHECK static inline bool cache_init(struct cache *cache, size_t slot_bytes)
{
    *cache = (struct cache){calloc(CACHE_FIRST_SLOTS, slot_bytes), CACHE_FIRST_SLOTS - 1, 0};
    return cache->slots != NULL;
}

static inline void *cache_slot(const struct cache *cache, uint64_t key, size_t slot_bytes)
{
    return (char *)cache->slots + (key * 0x9e3779b97f4a7c15 >> 40 & cache->mask) * slot_bytes;
}

/* Counts a miss and returns the slot to fill. May replace all slots with empty ones. */
static inline void *cache_miss(struct cache *cache, uint64_t key, size_t slot_bytes)
{
    size_t count = cache->mask + 1;

    if (++cache->misses > CACHE_MISSES_PER_SLOT * count && count < CACHE_SLOT_LIMIT) {
        void *larger = array_new(2 * count, slot_bytes);

        /* Without the memory it just goes on missing. */
        if (larger) {
            free(cache->slots);
            cache->slots = larger;
            cache->mask = 2 * count - 1;
        }
        cache->misses = 0;
    }
    return cache_slot(cache, key, slot_bytes);
}

#endif
