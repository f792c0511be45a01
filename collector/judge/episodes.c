#include "collector/judge/episodes.h"

#include "common/util/array.h"

enum {
    /* A stall this near to a meeting is part of its episode. */
    EPISODE_PERIODS = 40,
    /* A line is contended from this many stalls in meetings, of which this many write. */
    MET_STALLS = 12,
    MET_WRITES = 4,
    /* If the writes are implied, they may be rare: then one in this many stalls must meet. */
    IMPLIED_PARTS = 16,
    /* How many later stalls each is compared with, which bounds the cost with many CPUs. */
    NEIGHBOUR_LIMIT = 64,
    /* A thread with this many stalls on a line and no write is taken only to read it. */
    READER_STALLS = 8,
};

static int compare_stalls(const void *left, const void *right)
{
    const struct timer_stall *a = left;
    const struct timer_stall *b = right;
    const uint64_t first[] = {a->line, a->time_ns, a->tid, a->site.ip, a->offset, a->implied};
    const uint64_t second[] = {b->line, b->time_ns, b->tid, b->site.ip, b->offset, b->implied};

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
    if (a->tid != b->tid && (a->writes || b->writes) && !(a->implied && b->implied)) {
        bool stalled_write = (a->writes && !a->implied) || (b->writes && !b->implied);

        a->met = true;
        b->met = true;
        a->met_stalled_write |= stalled_write;
        b->met_stalled_write |= stalled_write;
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

    while (next < end && (next->tid != stall->tid || next->time_ns == stall->time_ns)) {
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
    size_t met_stalled_writes = 0;
    size_t stalled = 0;

    for (size_t i = 0; i < count; i++) {
        struct timer_stall *end = stalls + min_u64(count, i + 1 + NEIGHBOUR_LIMIT);

        if (stalls[i].cpu == CPU_UNKNOWN) {
            meet_while_running(&stalls[i], end);
        } else {
            meet_on_other_cpus(&stalls[i], end);
        }
        met += stalls[i].met && !stalls[i].implied;
        met_writes += stalls[i].met && stalls[i].writes;
        met_stalled_writes += stalls[i].met && stalls[i].writes && !stalls[i].implied;
        stalled += !stalls[i].implied;
    }
    return met >= MET_STALLS && met_writes >= MET_WRITES &&
           (met_stalled_writes >= MET_WRITES || met * IMPLIED_PARTS >= stalled);
}

/*
 * An implied write may be a rare one, so it vouches only for the stalls that it meets. Implied
 * accesses cost nothing, and are kept as evidence near any meeting.
 */
static void mark_near_meetings(struct timer_stall *stalls, size_t count, bool backward)
{
    const struct timer_stall *any_meeting = NULL;
    const struct timer_stall *stalled_write = NULL;

    for (size_t i = 0; i < count; i++) {
        struct timer_stall *stall = &stalls[backward ? count - 1 - i : i];

        any_meeting = stall->met ? stall : any_meeting;
        stalled_write = stall->met_stalled_write ? stall : stalled_write;

        const struct timer_stall *meeting = stall->implied ? any_meeting : stalled_write;
        stall->in_episode |=
            stall->met || (meeting && (backward ? within(stall, meeting, EPISODE_PERIODS)
                                                : within(meeting, stall, EPISODE_PERIODS)));
    }
}

/* Threads are folded into a few tallies, so a write may hide a reader. */
static void mark_readers(struct timer_stall *stalls, size_t count)
{
    enum {
        TALLIES = 61
    };
    size_t stalled[TALLIES] = {0};
    uint64_t writers = 0;

    for (size_t i = 0; i < count; i++) {
        stalled[stalls[i].tid % TALLIES] += !stalls[i].implied;
        writers |= (uint64_t)stalls[i].writes << stalls[i].tid % TALLIES;
    }
    for (size_t i = 0; i < count; i++) {
        size_t tally = stalls[i].tid % TALLIES;

        stalls[i].site.only_reads = stalled[tally] >= READER_STALLS && !(writers >> tally & 1);
    }
}

size_t episodes_line_length(const struct timer_stall *stalls, size_t count)
{
    size_t length = 0;

    while (length < count && stalls[length].line == stalls[0].line) {
        length++;
    }
    return length;
}

void episodes_mark(struct timer_stall *stalls, size_t count)
{
    array_sort(stalls, count, sizeof(*stalls), compare_stalls);
    for (size_t start = 0, length; start < count; start += length) {
        length = episodes_line_length(stalls + start, count - start);
        mark_readers(stalls + start, length);
        if (find_meetings(stalls + start, length)) {
            mark_near_meetings(stalls + start, length, false);
            mark_near_meetings(stalls + start, length, true);
        }
    }
}
