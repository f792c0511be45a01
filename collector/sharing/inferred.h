/*
 * Memory accesses inferred from timer samples, for hosts with no memory sampling. docs/timer.md
 * gives the method in words. Here are the access behind a sample and the blocks that are worth
 * gathering; collector/judge decides what they show.
 */
#ifndef COLLECTOR_SHARING_INFERRED_H
#define COLLECTOR_SHARING_INFERRED_H

#include "collector/sharing/blocks.h"
#include "collector/sharing/sample_store.h"
#include "collector/stalls/known_words.h"

/* Whether lines are wanted, and a timer with registers is the recording's best evidence. */
bool inferred_is_wanted(const struct collection *collection);

/* One per worker and pass. */
struct inferrer {
    struct worker *worker;
    struct row_set recipes;
    struct arena recipe_parts;
    struct known_words words; /* of the current chunk, so that no result depends on the workers */
    struct row_set in_chunk;  /* the blocks of the current chunk, and then of all */
    struct row_set blocks;
    uint64_t outcomes[STALL_OBSTACLE_COUNT];
};

void inferrer_init(struct inferrer *inferrer, struct worker *worker);
void inferrer_release(struct inferrer *inferrer);

struct inferred_access {
    uint64_t address;
    uint64_t ip;
    uint64_t returned_to; /* if it is implied there, where the sampled function returns; else 0 */
    uint64_t return_address; /* if it is in a function called from there, or near the sample */
    struct block_key block;
    struct memory_operand operand;
    enum inference inference;
};

/* What one timer sample shows. The access that it waited for, if that is known, comes first. */
struct inferred_accesses {
    enum stall_obstacle obstacle; /* why that is unknown; STALL_USABLE for another event's */
    size_t count;
    struct inferred_access items[1 + 2 * STALL_IMPLIED_LIMIT];
};

static inline bool inferred_has_stall(const struct inferred_accesses *accesses)
{
    return accesses->count && accesses->items[0].inference == INFERRED_STALL;
}

/* Each pass gives it every sample of a chunk, in order, and then ends the chunk. */
MUST_CHECK bool inferrer_find_accesses(struct inferrer *inferrer, const struct sample *sample,
                                       space_id space, struct inferred_accesses *accesses,
                                       struct error *error);
MUST_CHECK bool inferrer_end_chunk(struct inferrer *inferrer, struct error *error);

/* The scan also notes the accesses, and then adds up what the workers saw. */
MUST_CHECK bool inferrer_note(struct inferrer *inferrer, const struct inferred_accesses *accesses,
                              int32_t tid, struct error *error);
MUST_CHECK bool inferrer_absorb(struct inferrer *inferrer, const struct inferrer *other,
                                struct error *error);

/* Adds the blocks that are worth gathering, and the tallies of unusable samples. */
MUST_CHECK bool inferrer_report(const struct inferrer *inferrer, struct block_finder *finder,
                                struct error *error);

#endif
