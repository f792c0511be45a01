#include "collector/judge/hint_pool.h"

enum {
    FEWEST_OWN_WRITES = 3,
    /* Rates that chance would make equal count as alike within this factor. */
    ALIKE_FACTOR = 4,
};

/* The pairs of an instruction's contended loads and the writes at one distance from them. */
struct distance_pairs {
    uint64_t space;
    uint64_t ip;
    uint64_t distance;
    /* Values */
    uint64_t by_others;
    uint64_t by_own;
    uint64_t writers; /* folded into 64 bits */
};

struct pooled_load {
    uint64_t space;
    uint64_t ip;
    /* Values */
    uint64_t others_writes;
    uint64_t shared_writes; /* those at a distance where its own thread writes too */
};

void hint_pool_init(struct hint_pool *pool)
{
    *pool = (struct hint_pool){
        .distances = ROW_SET_OF(struct distance_pairs, by_others),
        .loads = ROW_SET_OF(struct pooled_load, others_writes),
    };
}

void hint_pool_release(struct hint_pool *pool)
{
    row_set_release(&pool->distances);
    row_set_release(&pool->loads);
}

static bool add_pairs(struct hint_pool *pool, const struct distance_pairs *more,
                      struct error *error)
{
    struct distance_pairs *pairs = row_set_upsert(&pool->distances, more);

    if (!pairs) {
        return failure_memory(error);
    }
    pairs->by_others += more->by_others;
    pairs->by_own += more->by_own;
    pairs->writers |= more->writers;
    return true;
}

bool hint_pool_add_line(struct hint_pool *pool, uint64_t space,
                        const struct sampled_access *accesses, size_t count, struct error *error)
{
    const struct sampled_access *end = accesses + count;

    for (const struct sampled_access *load = accesses; load < end; load++) {
        for (const struct sampled_access *write = accesses; load->contended && write < end;
             write++) {
            struct distance_pairs pair = {
                .space = space,
                .ip = load->ip,
                .distance = (uint64_t)write->offset - load->offset,
                .by_others = write->thread != load->thread,
                .by_own = write->thread == load->thread,
                .writers = UINT64_C(1) << write->thread % 61,
            };

            if (write->writes && write != load && !add_pairs(pool, &pair, error)) {
                return false;
            }
        }
    }
    return true;
}

bool hint_pool_absorb(struct hint_pool *pool, const struct hint_pool *other, struct error *error)
{
    for (size_t i = 0; i < other->distances.count; i++) {
        if (!add_pairs(pool, row_set_at(&other->distances, i), error)) {
            return false;
        }
    }
    return true;
}

/* If all the writers do alike, each of the others adds as many pairs as a thread has of its own. */
static bool own_thread_writes_alike(const struct distance_pairs *pairs)
{
    uint64_t others = max_u64((uint64_t)__builtin_popcountll(pairs->writers), 2) - 1;

    return pairs->by_own >= FEWEST_OWN_WRITES &&
           pairs->by_own * others * ALIKE_FACTOR >= pairs->by_others;
}

bool hint_pool_conclude(struct hint_pool *pool, struct error *error)
{
    for (size_t i = 0; i < pool->distances.count; i++) {
        const struct distance_pairs *pairs = row_set_at(&pool->distances, i);
        const uint64_t key[] = {pairs->space, pairs->ip};
        struct pooled_load *load = row_set_upsert(&pool->loads, key);

        if (!load) {
            return failure_memory(error);
        }
        load->others_writes += pairs->by_others;
        load->shared_writes +=
            !pairs->distance || own_thread_writes_alike(pairs) ? pairs->by_others : 0;
    }
    return true;
}

bool hint_pool_load_needs_line(const struct hint_pool *pool, uint64_t space, uint64_t ip)
{
    const uint64_t key[] = {space, ip};
    const struct pooled_load *load = row_set_find(&pool->loads, key);

    return load && load->shared_writes >= FEWEST_OWN_WRITES &&
           2 * load->shared_writes >= load->others_writes;
}
