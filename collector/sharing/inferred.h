/*
 * Memory accesses inferred from timer samples, for hosts with no memory sampling. docs/timer.md
 * gives the method in words. Here are the access behind a sample and the blocks that are worth
 * gathering; collector/judge decides what they show.
 */
#ifndef COLLECTOR_SHARING_INFERRED_H
#define COLLECTOR_SHARING_INFERRED_H

#include "collector/sharing/blocks.h"
#include "collector/stalls/stall.h"

/* Whether lines are wanted, and a timer with registers is the recording's best evidence. */
bool inferred_is_wanted(const struct collection *collection);

/* One per worker and pass. */
struct inferrer {
    struct worker *worker;
    struct row_set recipes;
    struct row_set in_chunk; /* the blocks of the current chunk, and then of all */
    struct row_set blocks;
    uint64_t outcomes[STALL_OBSTACLE_COUNT];
};

void inferrer_init(struct inferrer *inferrer, struct worker *worker);
void inferrer_release(struct inferrer *inferrer);

/* The access that a timer sample waited for. */
struct inferred_access {
    uint64_t address; /* 0 if the sample is unusable, and then the rest means nothing */
    uint64_t ip;
    struct block_key block;
    struct memory_operand operand;
};

MUST_CHECK bool inferrer_find_access(struct inferrer *inferrer, const struct sample *sample,
                                     space_id space, struct inferred_access *access,
                                     struct error *error);

/* The scan: notes each usable access, ends each chunk, and then adds up what the workers saw. */
MUST_CHECK bool inferrer_note(struct inferrer *inferrer, const struct inferred_access *access,
                              int32_t tid, struct error *error);
MUST_CHECK bool inferrer_end_chunk(struct inferrer *inferrer, struct error *error);
MUST_CHECK bool inferrer_absorb(struct inferrer *inferrer, const struct inferrer *other,
                                struct error *error);

/* Adds the blocks that several threads stalled on, and the tallies of unusable samples. */
MUST_CHECK bool inferrer_report(const struct inferrer *inferrer, struct block_finder *finder,
                                struct error *error);

#endif
