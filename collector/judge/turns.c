#include "collector/judge/turns.h"

#include <xxhash.h>

#include "common/util/array.h"

enum {
    /* Neighbours in time are counted within this, and within four times as long, and so on. */
    NARROWEST_WINDOW_NS = 4000,
    WINDOW_COUNT = 4,
    /* Even a short task seldom changes threads within these first windows. */
    SIMULTANEOUS_WINDOWS = 2,
    /* A window decides once chance would put this many of its pairs on the same bytes. */
    TELLING_PAIRS = 16,
    FEWEST_PAIRS = 8,
    /* How far back a thread's previous access is looked for. */
    NEIGHBOUR_LIMIT = 64,
};

struct pair_tally {
    uint64_t pairs;
    uint64_t same_bytes;
};

struct turn_evidence {
    struct pair_tally meeting[WINDOW_COUNT]; /* neighbours from two threads */
    struct pair_tally distant;               /* from two threads, far apart: the rate of chance */
    struct pair_tally own;                   /* an access, and its thread's one before */
};

static int compare_accesses(const void *left, const void *right)
{
    const struct timed_access *a = left;
    const struct timed_access *b = right;

    if (a->time_ns != b->time_ns) {
        return compare_u64(a->time_ns, b->time_ns);
    }
    return a->thread != b->thread ? compare_u64(a->thread, b->thread)
                                  : compare_u64(a->offset, b->offset);
}

static void add_pair(struct pair_tally *tally, const struct timed_access *a,
                     const struct timed_access *b)
{
    tally->pairs++;
    tally->same_bytes += a->offset == b->offset;
}

static bool run_side_by_side(const struct timed_access *a, const struct timed_access *b)
{
    return a->thread != b->thread && (a->cpu == CPU_UNKNOWN || a->cpu != b->cpu);
}

static void add_access(struct turn_evidence *evidence, const struct timed_access *accesses,
                       size_t count, size_t index)
{
    const struct timed_access *access = &accesses[index];
    const struct timed_access *previous = access - 1;
    /* Any regular choice of partner could fall in step with the threads' timers. */
    const struct timed_access *distant = &accesses[XXH3_64bits(&index, sizeof(index)) % count];

    for (size_t window = 0; window < WINDOW_COUNT && run_side_by_side(access, previous); window++) {
        if ((access->time_ns - previous->time_ns) >> 2 * window <= NARROWEST_WINDOW_NS) {
            add_pair(&evidence->meeting[window], access, previous);
        }
    }
    if (access->thread != distant->thread) {
        add_pair(&evidence->distant, access, distant);
    }
    for (size_t back = 1; back <= min_u64(index, NEIGHBOUR_LIMIT); back++) {
        if (accesses[index - back].thread == access->thread) {
            add_pair(&evidence->own, access, &accesses[index - back]);
            break;
        }
    }
}

/* How many of the tally's pairs chance would put on the same bytes. */
static uint64_t by_chance(const struct turn_evidence *evidence, const struct pair_tally *tally)
{
    return tally->pairs * evidence->distant.same_bytes / max_u64(evidence->distant.pairs, 1);
}

enum judgement turns_review(enum judgement judgement, struct timed_access *accesses, size_t count,
                            bool runs_tasks)
{
    struct turn_evidence evidence = {0};
    size_t window = 0;

    array_sort(accesses, count, sizeof(*accesses), compare_accesses);
    for (size_t i = 1; i < count; i++) {
        add_access(&evidence, accesses, count, i);
    }
    while (window + 1 < WINDOW_COUNT &&
           by_chance(&evidence, &evidence.meeting[window]) < TELLING_PAIRS) {
        window++;
    }
    const struct pair_tally *meeting = &evidence.meeting[window];
    uint64_t expected = by_chance(&evidence, meeting);
    /* The holder of a lock and its waiter are at different bytes too, but do not stay there. */
    bool threads_stay = 2 * evidence.own.same_bytes >= 3 * by_chance(&evidence, &evidence.own);

    if (expected >= TELLING_PAIRS && 2 * meeting->same_bytes <= expected) {
        if (threads_stay && 4 * meeting->same_bytes <= expected) {
            return JUDGED_FALSE;
        }
        return threads_stay || runs_tasks ? JUDGED_TOO_FEW : judgement;
    }
    bool meet_on_same_bytes =
        window < SIMULTANEOUS_WINDOWS ||
        (meeting->pairs >= FEWEST_PAIRS && 3 * meeting->same_bytes >= 2 * meeting->pairs);
    return runs_tasks && !meet_on_same_bytes ? JUDGED_TOO_FEW : judgement;
}
