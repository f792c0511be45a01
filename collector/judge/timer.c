/*
 * Hardware samples every kind of access alike, but the timer sees mostly a thread's first access to
 * a line, and few of its stores. So that nobody was seen to write some bytes says little here, and
 * false sharing is only what a thread was seen doing again and again, with nobody else at it.
 */
#include <assert.h>

#include "collector/judge/judge.h"

enum {
    /* From this many stalls on the same bytes, it is telling that nobody else's fell there. */
    SETTLED_STALLS = 6,
    /* Bytes are shared if they get one part in this many of the competing stalls. Less is a rare
     * look at another thread's counter, which does not make that counter truly shared. */
    SHARED_PARTS = 32,
    /* Or if they get one part in this many of the competing writes, which are harder to see. */
    WRITTEN_PARTS = 8,
    /* The lesser kind of sharing makes a line mixed from one part in this many. */
    MIXED_PARTS = 5,
};

/* What the threads that ran beside one sum's thread did to the line. */
struct competition {
    uint64_t samples;
    uint64_t writes;
    uint64_t on_same_bytes; /* samples, where one of the two writes */
    uint64_t writes_on_same_bytes;
};

static bool compete(const struct thread_offset_sum *a, const struct thread_offset_sum *b)
{
    return judge_may_compete(a, b) && a->first_ns <= b->last_ns && b->first_ns <= a->last_ns;
}

static struct competition competition_of(const struct thread_offset_sum *sum,
                                         const struct thread_offset_sum *sums, size_t count)
{
    struct competition competition = {0};

    for (const struct thread_offset_sum *other = sums; other < sums + count; other++) {
        if (compete(sum, other)) {
            competition.samples += other->samples;
            competition.writes += other->writes;
            if (judge_bytes_overlap(sum, other) && (sum->writes || other->writes)) {
                competition.on_same_bytes += other->samples;
                competition.writes_on_same_bytes += other->writes;
            }
        }
    }
    return competition;
}

static bool is_shared(const struct competition *competition)
{
    if (competition->writes_on_same_bytes &&
        competition->writes_on_same_bytes * WRITTEN_PARTS >= competition->writes) {
        return true;
    }
    return competition->on_same_bytes &&
           competition->on_same_bytes * SHARED_PARTS >= competition->samples;
}

struct stall_shares {
    uint64_t falsely;
    uint64_t truly;
    uint64_t doubtful;
};

/* `own` is the `own_count` sums of one thread. */
static void explain_thread(const struct thread_offset_sum *own, size_t own_count,
                           const struct thread_offset_sum *sums, size_t count,
                           struct stall_shares *shares)
{
    /* Stalls on bytes that it reads, and nobody was seen to write. */
    uint64_t before_own_writes = 0;
    uint64_t only_reading = 0;
    uint64_t shared_companions = 0;
    bool shares_bytes = false;

    for (const struct thread_offset_sum *sum = own; sum < own + own_count; sum++) {
        struct competition competition = competition_of(sum, sums, count);
        bool contends = sum->writes ? competition.samples : competition.writes;
        uint64_t stalls = sum->samples - sum->implied;

        if (is_shared(&competition)) {
            shares->truly += stalls;
            shared_companions += sum->companions;
            shares_bytes = true;
        } else if (!contends || stalls < SETTLED_STALLS) {
            shares->doubtful += stalls;
        } else if (sum->writes) {
            shares->falsely += stalls;
        } else {
            *(sum->leads_to_write ? &before_own_writes : &only_reading) += stalls;
        }
    }
    /* Taking a mutex starts with a look at its kind: the thread needed the line in any case. */
    *(shares_bytes ? &shares->truly : &shares->falsely) += before_own_writes;
    /* So it did if those same samples show it going on to shared bytes. */
    uint64_t needed = min_u64(only_reading, shared_companions);
    shares->truly += needed;
    shares->falsely += only_reading - needed;
}

enum judgement judge_stalls(const struct thread_offset_sum *sums, size_t count)
{
    struct stall_shares shares = {0};

    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && sums[end].thread == sums[start].thread) {
            end++;
        }
        assert(end == count || sums[start].thread < sums[end].thread);
        explain_thread(sums + start, end - start, sums, count, &shares);
    }
    uint64_t explained = shares.falsely + shares.truly;
    if (explained <= shares.doubtful) {
        return JUDGED_TOO_FEW;
    }
    if (shares.falsely * MIXED_PARTS < explained + shares.doubtful) {
        return JUDGED_TRUE;
    }
    return shares.truly * MIXED_PARTS < explained ? JUDGED_FALSE : JUDGED_MIXED;
}
