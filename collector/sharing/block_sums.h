/*
 * The samples of one block, added up. Each level is named for what it is summed by:
 *
 *   kept_sample         one sample, as the gathering kept it                  sample_store.h
 *   site_thread_sum     samples, by site and thread (and group of CPUs)
 *   site_sum            those, by site: an offset, an instruction and its callers
 *   thread_offset_sum   those again, by thread, offset and width, for a judge   judge.h
 *   block_sums          holds a block's site_thread_sums and site_sums
 *
 * An instance (instance.h) is one line of the block, and has the run of site_sums that lie in it.
 */
#ifndef COLLECTOR_SHARING_BLOCK_SUMS_H
#define COLLECTOR_SHARING_BLOCK_SUMS_H

#include "collector/collect/code.h"
#include "collector/collect/source_classes.h"
#include "collector/sharing/blocks.h"
#include "collector/sharing/gather.h"
#include "common/profile/verdict.h"
#include "common/util/key_sort.h"

struct hint_pool;

struct site_thread_sum {
    uint64_t offset; /* in the block */
    uint64_t ip;
    uint64_t actor;
    uint64_t cpu_node; /* these two as in instance_access_row */
    uint64_t first_cpu;
    uint64_t physical_block; /* 0 if unknown or not wanted */
    /* Values */
    uint64_t cpus;
    uint64_t first_ns;
    uint64_t last_ns;
    uint64_t samples;
    uint64_t reads;
    uint64_t writes; /* as far as the samples say: stores, and locked loads */
    uint64_t stalls;
    uint64_t companions;  /* see enum inference */
    uint32_t width_bytes; /* these two are known here only for inferred accesses */
    bool only_probes;
    struct access_counts counts;
};

/* A run of the block's `by_thread`, which it borrows. */
struct site_sum {
    uint64_t offset; /* in the block */
    const struct site_thread_sum *by_thread;
    size_t by_thread_count;
    const struct site_thread_sum *earliest;
    uint64_t contended; /* contended loads, or stalls */
    uint64_t stores;
    uint64_t writes;
    uint64_t samples;
    bool shown; /* perf's Pareto would show this offset and instruction */
};

/* The contended loads of one half of the block, by sampler, latency and process. */
struct contention_sum {
    uint64_t half;
    uint64_t sampler;
    uint64_t bucket;
    space_id space;
    uint64_t cgroup;
    uint64_t atomic; /* known only of stalls */
    /* Values */
    uint64_t samples;
    struct wide_sum cost;
};

/* A line, or the whole block. */
struct extent {
    const struct kept_sample *first; /* NULL if it has no sample */
    struct c2c_counts counts;
    uint64_t stalls;
    uint64_t last_physical;
    uint64_t physical_changes;
    uint64_t memory_nodes;
};

/* Among the extents, after the two halves. */
enum {
    WHOLE_BLOCK = 2
};

/* For a line with too few timer samples of its own: what its instructions' other lines say. */
struct pooled_judgement {
    bool applies;
    enum judgement judgement;
};

/* One per worker, used for one block after another. */
struct block_sums {
    struct worker *worker;
    const struct gathered *gathered;
    const struct hint_pool *hints; /* borrowed; concluded before any block is loaded */

    const struct block *block;
    uint64_t block_number;
    const struct kept_sample *const *samples; /* borrowed, as they were loaded */
    size_t sample_count;
    uint128 store_periods; /* these two are sums over the block's hardware samples */
    uint128 contended_periods;
    struct extent extents[WHOLE_BLOCK + 1];
    struct row_set by_thread; /* struct site_thread_sum, sorted */
    ARRAY_OF(struct site_sum) sites;
    struct row_set contention;                   /* struct contention_sum */
    struct pooled_judgement pooled[WHOLE_BLOCK]; /* set before an inferred block is loaded */
    string_id service;                           /* from line_services_find_key */

    struct row_set counted_services; /* these three are scratch */
    struct source_classes classes;
    ARRAY_OF(struct indexed_key) order;
};

void block_sums_init(struct block_sums *sums, struct worker *worker,
                     const struct gathered *gathered);
void block_sums_release(struct block_sums *sums); /* it can then be loaded again */

/* Replaces the contents from one or more samples. */
MUST_CHECK bool block_sums_load(struct block_sums *sums, uint64_t block_number,
                                const struct kept_sample *const *samples, size_t count,
                                struct error *error);

static inline uint8_t block_sums_mode(const struct block_sums *sums)
{
    return sums->block->key.address & BLOCK_MODE_MASK;
}

static inline bool block_sums_are_inferred(const struct block_sums *sums)
{
    return sums->block->key.address & BLOCK_INFERRED;
}

static inline const struct actor *block_sums_actor(const struct block_sums *sums,
                                                   const struct site_thread_sum *sum)
{
    return row_set_at(&sums->gathered->actors, sum->actor);
}

/* The instruction of a sum; borrowed as from code_at. */
struct code *block_sums_code(struct block_sums *sums, const struct site_thread_sum *sum,
                             struct error *error);

/* What that instruction does to memory, if its binary is at hand. */
MUST_CHECK bool block_sums_operand(struct block_sums *sums, const struct site_thread_sum *sum,
                                   struct memory_operand *operand, struct error *error);

/* As far as a hardware sample says: a store, or a locked load. */
static inline bool block_sums_sample_writes(const struct kept_sample *sample,
                                            const struct c2c_counts *counts)
{
    return sample->data_src & PERF_MEM_OP_STORE || (counts->loads && counts->locks);
}

/* Also counts the loads of an instruction that is known to write what it reads. */
static inline uint64_t site_thread_sum_writes(const struct site_thread_sum *sum,
                                              const struct memory_operand *operand)
{
    return operand->reads && operand->writes ? sum->samples : sum->writes;
}

/* The distinct threads, or tasks, and CPUs of a site. */
uint64_t block_sums_thread_count(const struct block_sums *sums, const struct site_sum *site);
uint64_t site_sum_cpu_count(const struct site_sum *site);

/*
 * Orders sites by contended loads, then stores, then samples: entry i of the result holds the index
 * of the i-th busiest. Borrowed until the next call; NULL when memory runs out.
 */
const struct indexed_key *block_sums_rank_sites(struct block_sums *sums,
                                                const struct site_sum *sites, size_t count);

#endif
