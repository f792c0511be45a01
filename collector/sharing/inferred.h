/*
 * Memory accesses inferred from timer samples, for hosts with no memory sampling. docs/timer.md
 * gives the method in words.
 *
 *   inferred.c            the access behind a sample, and the blocks that are worth gathering
 *   inferred_episodes.c   which of a block's stalls happened while threads fought over the line
 *   inferred_judge.c      whether they fought over the same bytes
 */
#ifndef COLLECTOR_SHARING_INFERRED_H
#define COLLECTOR_SHARING_INFERRED_H

#include "collector/judge/judge.h"
#include "collector/sharing/blocks.h"
#include "collector/sharing/gather.h"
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

/*
 * Rewrites a copy of a timer sample as the access that it waited for: its code and data addresses,
 * its direction in `data_src`, and its width in `weight`. The data address is 0 if it is unusable.
 */
MUST_CHECK bool inferrer_find_access(struct inferrer *inferrer, const struct sample *sample,
                                     space_id space, struct sample *access, struct error *error);

struct block_key inferred_block_key(struct worker *worker, const struct sample *access,
                                    space_id space);

/* The scan: notes each usable access, ends each chunk, and then adds up what the workers saw. */
MUST_CHECK bool inferrer_note(struct inferrer *inferrer, const struct sample *access,
                              space_id space, struct error *error);
MUST_CHECK bool inferrer_end_chunk(struct inferrer *inferrer, struct error *error);
MUST_CHECK bool inferrer_absorb(struct inferrer *inferrer, const struct inferrer *other,
                                struct error *error);

/* Adds the blocks that several threads stalled on, and the tallies of unusable samples. */
MUST_CHECK bool inferrer_report(const struct inferrer *inferrer, struct block_finder *finder,
                                struct error *error);

/* Keeps, at the front of `touches`, those of one block that fell in episodes of contention. */
MUST_CHECK bool keep_contended_stalls(const struct gathered *gathered, uint64_t line_bytes,
                                      const struct touch **touches, size_t *count,
                                      struct error *error);

/* As judge_line, for a line whose touchers come from such stalls. */
enum judgement judge_stalls(const struct toucher *touchers, size_t count);

#endif
