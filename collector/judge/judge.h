/*
 * Judges one contended line from who touched which of its bytes, and when. docs/verdicts.md gives
 * the rules in words. A false alarm costs more than "unclear", so doubt gives only a hint.
 */
#ifndef COLLECTOR_JUDGE_JUDGE_H
#define COLLECTOR_JUDGE_JUDGE_H

#include "common/profile/verdict.h"
#include "common/util/error.h"

/* Judging is quadratic, so a line with more touchers is judged on this many, the busiest. */
enum {
    TOUCHER_LIMIT = 512
};

enum {
    CPU_UNKNOWN = 0,
    CPU_SEVERAL = UINT32_MAX
};

/* One thread's accesses to one run of bytes. */
struct toucher {
    uint64_t thread;
    uint64_t offset;
    uint64_t width_bytes; /* 0 if unknown: it then overlaps only what covers its first byte */
    /* Values */
    uint64_t cpu; /* the one that it ran on, plus one; or CPU_* */
    uint64_t samples;
    uint64_t writes;
    uint64_t contended;
    uint64_t first_ns;
    uint64_t last_ns;
    uint64_t
        leads_to_write; /* it reads bytes that nobody writes, in code that writes others here */
};

/* Combines two values of `cpu`. */
static inline uint64_t cpu_union(uint64_t a, uint64_t b)
{
    if (a == CPU_UNKNOWN || b == CPU_UNKNOWN) {
        return a | b;
    }
    return a == b ? a : CPU_SEVERAL;
}

/* The touchers are sorted by thread, and number at most TOUCHER_LIMIT. */
MUST_CHECK bool judge_line(const struct toucher *touchers, size_t count, bool read_only,
                           enum judgement *judgement, struct error *error);

#endif
