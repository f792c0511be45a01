/*
 * The parts of call stacks that are shown under each entry of a report's last level.
 *
 * With Children, every frame of every stack starts such a chain. So the stacks are sorted,
 * outermost frame first, and neighbours that agree up to an entry's frame are one run for it. Runs
 * number about as many as distinct frames do, however many samples pass through each.
 */
#ifndef REPORTER_HISTS_CHAINS_H
#define REPORTER_HISTS_CHAINS_H

#include "reporter/hists/entries.h"
#include "reporter/hists/stack.h"

/* The stack of one hist. */
struct chain_stack {
    size_t start; /* in `functions` */
    uint32_t depth;
    uint32_t hist;
    uint32_t own_entry;
    uint32_t caller_group;
    row_id frame;
};

/* Neighbouring stacks, which have the same frames outside the one at `depth`. */
struct chain_run {
    uint32_t first;
    uint32_t count;
    uint32_t entry;
    int16_t depth; /* of the next frame in the graph's direction; the outermost has 0 */
    bool is_whole; /* the chains are whole stacks */
};

struct chain_sum {
    uint128 cost;
    uint128 samples;
};

/* Starts zeroed. The functions that return bool give false when memory runs out. */
struct chains {
    ARRAY_OF(uint32_t) functions; /* of all the stacks, each outermost first */
    ARRAY_OF(struct chain_stack) stacks;
    struct chain_sum *sums_before;   /* each stack, and the end */
    ARRAY_OF(struct chain_run) runs; /* by entry */
};

MUST_CHECK bool chains_add(struct chains *chains, struct numbered_hist hist,
                           const struct stack *stack, uint32_t own_entry, uint32_t caller_group);

/* Makes the runs. Every entry must have been found before. */
MUST_CHECK bool chains_finish(struct chains *chains, struct entries *entries);
void chains_release(struct chains *chains);

const struct chain_run *chains_of_entry(const struct chains *chains, size_t entry, size_t *count);

static inline const uint32_t *chains_functions_of(const struct chains *chains, size_t stack)
{
    return chains->functions.items + chains->stacks.items[stack].start;
}

static inline void chains_add_sum(const struct chains *chains, struct chain_run run,
                                  struct chain_sum *sum)
{
    const struct chain_sum *before = &chains->sums_before[run.first];

    sum->cost += before[run.count].cost - before->cost;
    sum->samples += before[run.count].samples - before->samples;
}

#endif
