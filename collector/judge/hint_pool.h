/*
 * Hardware samples on lines that have too few to be judged alone.
 *
 * A load and another thread's write that miss each other hint at false sharing. But the loading
 * thread may use those very bytes too, and not have been sampled at it. Its instruction's other
 * lines show that: there the same thread is seen writing at that distance from the load.
 */
#ifndef COLLECTOR_JUDGE_HINT_POOL_H
#define COLLECTOR_JUDGE_HINT_POOL_H

#include "collector/judge/judge.h"
#include "common/util/row_set.h"

/* A line with more samples than this speaks for itself. */
enum {
    HINT_POOL_LINE_SAMPLES = 64
};

struct sampled_access {
    uint64_t ip;
    uint64_t thread;
    uint32_t offset;
    bool contended;
    bool writes;
};

struct hint_pool {
    struct row_set distances;
    struct row_set loads;
};

void hint_pool_init(struct hint_pool *pool);
void hint_pool_release(struct hint_pool *pool);

/* First every line is added, to any of several pools. `space` tells address spaces apart. */
MUST_CHECK bool hint_pool_add_line(struct hint_pool *pool, uint64_t space,
                                   const struct sampled_access *accesses, size_t count,
                                   struct error *error);
MUST_CHECK bool hint_pool_absorb(struct hint_pool *pool, const struct hint_pool *other,
                                 struct error *error);
MUST_CHECK bool hint_pool_conclude(struct hint_pool *pool, struct error *error);

/* Then, from any thread: whether the threads that make this load write what the others write. */
bool hint_pool_load_needs_line(const struct hint_pool *pool, uint64_t space, uint64_t ip);

#endif
