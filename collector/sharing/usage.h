/* How one block was used: its touches, added up by offset, instruction and thread. */
#ifndef COLLECTOR_SHARING_USAGE_H
#define COLLECTOR_SHARING_USAGE_H

#include "collector/collect/code.h"
#include "collector/collect/source_classes.h"
#include "collector/sharing/blocks.h"
#include "collector/sharing/gather.h"
#include "common/util/key_sort.h"

struct use {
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
    uint64_t width_bytes; /* known here only for inferred accesses */
    struct access_counts counts;
};

/* The uses of one offset by one instruction from one set of callers: a run of the sorted uses. */
struct site_use {
    const struct use *uses;
    size_t use_count;
    const struct use *earliest;
    uint64_t contended; /* contended loads, or stalls */
    uint64_t stores;
    uint64_t samples;
    bool shown; /* perf's Pareto would show this offset and instruction */
};

/* The contended loads of one half of the block, by sampler and latency. */
struct contention {
    uint64_t half;
    uint64_t sampler;
    uint64_t bucket;
    /* Values */
    uint64_t samples;
    struct wide_sum cost;
};

/* A line, or the whole block. */
struct extent {
    const struct touch *first; /* NULL if nothing touched it */
    struct c2c_counts counts;
    uint64_t stalls;
    uint64_t last_physical;
    uint64_t physical_changes;
    uint64_t memory_nodes;
};

enum {
    WHOLE_BLOCK = 2
}; /* after the two halves */

/* One per worker, used for one block after another. */
struct usage {
    struct worker *worker;
    const struct gathered *gathered;

    const struct block *block;
    uint64_t block_number;
    struct extent extents[WHOLE_BLOCK + 1];
    struct row_set uses; /* sorted */
    ARRAY_OF(struct site_use) sites;
    struct row_set contention;

    struct source_classes classes;
    ARRAY_OF(struct indexed_key) order;
};

void usage_init(struct usage *usage, struct worker *worker, const struct gathered *gathered);
void usage_release(struct usage *usage); /* it can then be loaded again */

/* Replaces the contents. A block below the cut-off gets only the counts of its extents. */
MUST_CHECK bool usage_load(struct usage *usage, uint64_t block_number,
                           const struct touch *const *touches, size_t count, struct error *error);

static inline uint8_t usage_mode(const struct usage *usage)
{
    return usage->block->key.address & BLOCK_MODE_MASK;
}

static inline bool usage_is_inferred(const struct usage *usage)
{
    return usage->block->key.address & BLOCK_INFERRED;
}

static inline const struct actor *usage_actor(const struct usage *usage, const struct use *use)
{
    return row_set_at(&usage->gathered->actors, use->actor);
}

static inline const struct actor *usage_actor_of_touch(const struct usage *usage,
                                                       const struct touch *touch)
{
    return row_set_at(&usage->gathered->actors, usage->gathered->settings[touch->setting].actor);
}

/* The instruction of a use; borrowed as from code_at. */
struct code *usage_code(struct usage *usage, const struct use *use, struct error *error);

/* What that instruction does to memory, if its binary is at hand. */
MUST_CHECK bool usage_operand(struct usage *usage, const struct use *use,
                              struct memory_operand *operand, struct error *error);

/* Also counts the loads of an instruction that is known to write what it reads. */
static inline uint64_t use_writes(const struct use *use, const struct memory_operand *operand)
{
    return operand->reads && operand->writes ? use->samples : use->writes;
}

/* The distinct threads and CPUs of a site. */
uint64_t usage_count_threads(const struct usage *usage, const struct site_use *site);
uint64_t usage_count_cpus(const struct site_use *site);

/*
 * Orders sites by contended loads, then stores, then samples: entry i of the result holds the index
 * of the i-th busiest. Borrowed until the next call; NULL when memory runs out.
 */
const struct indexed_key *usage_rank_sites(struct usage *usage, const struct site_use *sites,
                                           size_t count);

#endif
