/*
 * Tasks that move among threads. Each may keep to its own bytes, and yet over a whole recording
 * every thread touches all of them, which looks like true sharing. Only accesses that meet in time
 * tell the two apart. docs/verdicts.md gives the rules in words.
 */
#ifndef COLLECTOR_JUDGE_TURNS_H
#define COLLECTOR_JUDGE_TURNS_H

#include "collector/judge/judge.h"

struct timed_access {
    uint64_t time_ns;
    uint64_t thread;
    uint32_t offset;
    uint32_t cpu; /* plus one, or CPU_UNKNOWN */
};

/*
 * Reviews a judgement that threads share bytes of a line, and sorts its accesses. `runs_tasks` says
 * that the threads are known to run tasks which the samples do not show.
 */
enum judgement turns_review(enum judgement judgement, struct timed_access *accesses, size_t count,
                            bool runs_tasks);

#endif
