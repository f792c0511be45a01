#include "collector/judge/episodes.h"

#include "common/util/array.h"

enum {
    /* Stalls on two CPUs meet if they are this many timer periods apart at most. */
    MEETING_PERIODS = 2,
    /* A stall this near to a meeting is part of its episode. */
    EPISODE_PERIODS = 40,
    /* A line is contended from this many stalls in meetings, of which this many write. */
    MET_STALLS = 12,
    MET_WRITES = 4,
    /* How many later stalls each is compared with, which bounds the cost with many CPUs. */
    NEIGHBOUR_LIMIT = 64,
};

static int compare_stalls(const void *left, const void *right)
{
    const struct timer_stall *a = left;
    const struct timer_stall *b = right;
    const uint64_t first[] = {a->line, a->time_ns, a->tid, a->ip, a->address};
    const uint64_t second[] = {b->line, b->time_ns, b->tid, b->ip, b->address};

    for (size_t i = 0; i < LENGTH_OF(first); i++) {
        if (first[i] != second[i]) {
            return compare_u64(first[i], second[i]);
        }
    }
    return 0;
}

static bool within(const struct timer_stall *earlier, const struct timer_stall *later,
                   uint64_t periods)
{
    return (later->time_ns - earlier->time_ns) / periods <= earlier->period_ns;
}

static void meet(struct timer_stall *a, struct timer_stall *b)
{
    if (a->tid != b->tid && (a->writes || b->writes)) {
        a->met = true;
        b->met = true;
    }
}

static void meet_on_other_cpus(struct timer_stall *stall, struct timer_stall *end)
{
    for (struct timer_stall *later = stall + 1;
         later < end && within(stall, later, MEETING_PERIODS); later++) {
        if (later->cpu != stall->cpu) {
            meet(stall, later);
        }
    }
}

/*
 * Where the CPU was not recorded: a thread that is sampled again one period later never left its
 * CPU in between, so whoever was sampled meanwhile ran on another.
 */
static void meet_while_running(struct timer_stall *stall, struct timer_stall *end)
{
    uint64_t period = stall->period_ns;
    struct timer_stall *next = stall + 1;

    while (next < end && next->tid != stall->tid) {
        next++;
    }
    if (next < end && next->time_ns - stall->time_ns <= add_saturating(period, period / 10)) {
        for (struct timer_stall *between = stall + 1; between < next; between++) {
            meet(stall, between);
            meet(between, next);
        }
    }
}

static bool find_meetings(struct timer_stall *stalls, size_t count)
{
    size_t met = 0;
    size_t met_writes = 0;

    for (size_t i = 0; i < count; i++) {
        struct timer_stall *end = stalls + min_u64(count, i + 1 + NEIGHBOUR_LIMIT);

        if (stalls[i].cpu == CPU_UNKNOWN) {
            meet_while_running(&stalls[i], end);
        } else {
            meet_on_other_cpus(&stalls[i], end);
        }
        met += stalls[i].met;
        met_writes += stalls[i].met && stalls[i].writes;
    }
    return met >= MET_STALLS && met_writes >= MET_WRITES;
}

static void mark_near_meetings(struct timer_stall *stalls, size_t count)
{
    const struct timer_stall *meeting = NULL;

    for (size_t i = 0; i < count; i++) {
        meeting = stalls[i].met ? &stalls[i] : meeting;
        stalls[i].in_episode = meeting && within(meeting, &stalls[i], EPISODE_PERIODS);
    }
    meeting = NULL;
    for (size_t i = count; i-- > 0;) {
        meeting = stalls[i].met ? &stalls[i] : meeting;
        stalls[i].in_episode |= meeting && within(&stalls[i], meeting, EPISODE_PERIODS);
    }
}

void episodes_mark(struct timer_stall *stalls, size_t count)
{
    array_sort(stalls, count, sizeof(*stalls), compare_stalls);
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && stalls[end].line == stalls[start].line) {
            end++;
        }
        if (find_meetings(stalls + start, end - start)) {
            mark_near_meetings(stalls + start, end - start);
        }
    }
}
