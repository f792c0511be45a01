/*
 * Judges one contended line from which thread accessed which of its bytes, and when. All that it
 * takes is plain data. docs/verdicts.md and docs/timer.md give the rules in words. A false alarm
 * costs more than "unclear", so doubt gives only a hint.
 */
#ifndef COLLECTOR_JUDGE_JUDGE_H
#define COLLECTOR_JUDGE_JUDGE_H

#include "common/profile/verdict.h"
#include "common/util/error.h"

/* Judging is quadratic, so a line with more sums is judged on this many, the busiest. */
enum {
    JUDGE_SUM_LIMIT = 512
};

enum {
    CPU_UNKNOWN = 0,
    CPU_SEVERAL = UINT32_MAX
};

/* The samples of one thread at one offset and width, from whatever code. */
struct thread_offset_sum {
    uint64_t thread;
    uint64_t offset;
    uint64_t width_bytes; /* 0 if unknown: it then overlaps only what covers its first byte */
    /* Values */
    uint64_t cpu; /* the one that it ran on, plus one; or CPU_* */
    uint64_t samples;
    uint64_t writes;
    uint64_t contended;
    uint64_t implied;    /* those of the timer's samples that did not wait for the access */
    uint64_t companions; /* those of them that waited for another access to the line */
    uint64_t first_ns;
    uint64_t last_ns;
    /* It reads bytes that nobody writes, in code that goes on to write others here. */
    uint64_t leads_to_write;
    uint64_t is_loaded;    /* some instruction reads these bytes */
    uint64_t plain_stores; /* hardware samples of stores that are not atomic */
    uint64_t needed;       /* of `contended`; see judge_mark_needed */
};

/* Combines two values of `cpu`. */
static inline uint64_t judge_cpu_union(uint64_t a, uint64_t b)
{
    if (a == CPU_UNKNOWN || b == CPU_UNKNOWN) {
        return a | b;
    }
    return a == b ? a : CPU_SEVERAL;
}

static inline bool judge_bytes_overlap(const struct thread_offset_sum *a,
                                       const struct thread_offset_sum *b)
{
    return a->offset < b->offset + max_u64(b->width_bytes, 1) &&
           b->offset < a->offset + max_u64(a->width_bytes, 1);
}

/*
 * Whether they compete if they were at work at the same time, which each judge decides its own way.
 * Threads that take turns on one CPU, as with per-CPU data, never pull the line from each other.
 */
static inline bool judge_may_compete(const struct thread_offset_sum *a,
                                     const struct thread_offset_sum *b)
{
    bool one_cpu = a->cpu != CPU_UNKNOWN && a->cpu != CPU_SEVERAL && a->cpu == b->cpu;

    return a->thread != b->thread && !one_cpu;
}

/* For both judges, the sums are sorted by thread and number from 1 to JUDGE_SUM_LIMIT. */

/*
 * A thread that updates shared bytes must miss once for each visit, on whichever bytes it reads
 * first. So where those updates are not seen to miss, as many misses of the bytes beside them were
 * needed anyway. This sets `needed`, before judge_measured. A sampled store stands for
 * `loads_per_store` sampled loads.
 */
void judge_mark_needed(struct thread_offset_sum *sums, size_t count, double loads_per_store);

/* From hardware samples. Fails only for lack of memory. */
MUST_CHECK bool judge_measured(const struct thread_offset_sum *sums, size_t count,
                               double loads_per_store, bool read_only, enum judgement *judgement,
                               struct error *error);

/* From the timer's stalls within episodes. */
enum judgement judge_stalls(const struct thread_offset_sum *sums, size_t count);

#endif
