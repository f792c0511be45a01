/*
 * Which timer samples fell while threads fought over a line.
 *
 * A sample after an access does not prove a stall: a locked add is slow on a line of its own too.
 * What proves contention is that two threads were at one line at one time, and one was writing.
 */
#ifndef COLLECTOR_JUDGE_EPISODES_H
#define COLLECTOR_JUDGE_EPISODES_H

#include "collector/judge/judge.h"

enum {
    /* Stalls on two CPUs meet if they are this many timer periods apart at most. */
    MEETING_PERIODS = 2
};

/* An instruction at work in one place. Any numbers that tell these apart will do. */
struct stall_site {
    uint64_t space;
    uint64_t ip;
    uint64_t caller;
    uint64_t only_reads; /* a result: its thread was often seen at the line, and never writing */
};

struct timer_stall {
    const void *sample; /* borrowed and never read: the caller's way back to it */
    uint64_t line;      /* any number that tells lines apart */
    uint64_t time_ns;
    uint64_t period_ns;
    uint64_t tid; /* or any number for its task */
    struct stall_site site;
    uint32_t offset; /* in the line */
    uint32_t width_bytes;
    uint32_t cpu; /* plus one, or CPU_UNKNOWN */
    bool writes;
    bool atomic;
    bool implied; /* the access ran near the sample, which did not wait for it */
    /* Results, which start false */
    bool met;
    bool met_stalled_write;
    bool in_episode;
};

/* Sorts the stalls by line and time, and fills their results. */
void episodes_mark(struct timer_stall *stalls, size_t count);

/* How many of the sorted stalls, from the first on, are on one line. */
size_t episodes_line_length(const struct timer_stall *stalls, size_t count);

#endif
