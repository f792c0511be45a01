/*
 * Contention that is spread over so many lines that none has enough timer samples of its own.
 *
 * Samples on one line are paired, and the pairs are added up by instruction over all its lines.
 * Pairs from one thread are the yardstick: they show how soon a line is visited again, and how
 * often two visits touch the same bytes. docs/timer.md gives the rules in words.
 */
#ifndef COLLECTOR_JUDGE_POOLING_H
#define COLLECTOR_JUDGE_POOLING_H

#include "collector/judge/episodes.h"
#include "common/util/row_set.h"

struct stall_pool {
    struct row_set sites;
    uint64_t line_count;
};

void stall_pool_init(struct stall_pool *pool);
void stall_pool_release(struct stall_pool *pool);

/* First every line is added, as episodes_mark left it, to any of several pools. */
MUST_CHECK bool stall_pool_add_line(struct stall_pool *pool, const struct timer_stall *stalls,
                                    size_t count, struct error *error);
MUST_CHECK bool stall_pool_absorb(struct stall_pool *pool, const struct stall_pool *other,
                                  struct error *error);

void stall_pool_conclude(struct stall_pool *pool);

/*
 * Then, from any thread: whether a line is contended on the pool's evidence. If so, this sets
 * `in_episode` of the stalls that count, and gives a hint or JUDGED_TOO_FEW.
 */
bool stall_pool_judge_line(const struct stall_pool *pool, struct timer_stall *stalls, size_t count,
                           enum judgement *judgement);

#endif
