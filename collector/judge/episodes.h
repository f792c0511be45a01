/*
 * Which timer samples fell while threads fought over a line.
 *
 * A sample after an access does not prove a stall: a locked add is slow on a line of its own too.
 * What proves contention is that two threads were at one line at one time, and one was writing.
 */
#ifndef COLLECTOR_JUDGE_EPISODES_H
#define COLLECTOR_JUDGE_EPISODES_H

#include "collector/judge/judge.h"

struct timer_stall {
    const void *sample; /* borrowed and never read: the caller's way back to it */
    uint64_t line;      /* any number that tells lines apart */
    uint64_t time_ns;
    uint64_t period_ns;
    uint64_t tid;
    uint64_t ip; /* these two only settle ties */
    uint64_t address;
    uint32_t cpu; /* plus one, or CPU_UNKNOWN */
    bool writes;
    /* Results, which start false */
    bool met;
    bool in_episode;
};

/* Sorts the stalls by line and time, and fills their results. */
void episodes_mark(struct timer_stall *stalls, size_t count);

#endif
