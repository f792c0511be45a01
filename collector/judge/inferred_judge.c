/*
 * Hardware samples every kind of access alike, but the timer sees mostly a thread's first touch of
 * a line, and few of its stores. So that nobody was seen to write some bytes says little here, and
 * false sharing is only what a thread was seen doing again and again, with nobody else at it.
 */
#include "collector/sharing/inferred.h"

enum {
    /* From this many stalls on the same bytes, it means something that no rival's fell there. */
    SETTLED_STALLS = 6,
    /* Bytes are shared if they get one part in this many of the rivals' stalls. Less is a glance
     * at another thread's counter, which does not make that counter truly shared. */
    SHARED_PARTS = 32,
    /* The lesser kind of sharing makes a line mixed from one part in this many. */
    MIXED_PARTS = 5,
};

/* What the threads that ran beside a toucher did to the line. */
struct rivalry {
    uint64_t stalls;
    uint64_t writes;
    uint64_t on_same_bytes; /* stalls, where one of the two writes */
};

static bool overlap(const struct toucher *a, const struct toucher *b)
{
    return a->offset < b->offset + b->width_bytes && b->offset < a->offset + a->width_bytes;
}

/* Threads that take turns on one CPU, as with per-CPU data, never pull the line from each other. */
static bool are_rivals(const struct toucher *a, const struct toucher *b)
{
    bool one_cpu = a->cpu != CPU_UNKNOWN && a->cpu != CPU_SEVERAL && a->cpu == b->cpu;

    return a->thread != b->thread && !one_cpu && a->first_ns <= b->last_ns &&
           b->first_ns <= a->last_ns;
}

static struct rivalry rivalry_of(const struct toucher *toucher, const struct toucher *touchers,
                                 size_t count)
{
    struct rivalry rivalry = {0};

    for (const struct toucher *other = touchers; other < touchers + count; other++) {
        if (are_rivals(toucher, other)) {
            rivalry.stalls += other->samples;
            rivalry.writes += other->writes;
            if (overlap(toucher, other) && (toucher->writes || other->writes)) {
                rivalry.on_same_bytes += other->samples;
            }
        }
    }
    return rivalry;
}

static bool is_shared(const struct rivalry *rivalry)
{
    return rivalry->on_same_bytes && rivalry->on_same_bytes * SHARED_PARTS >= rivalry->stalls;
}

struct stall_shares {
    uint64_t falsely;
    uint64_t truly;
    uint64_t doubtful;
};

/* `own` is the `own_count` touchers of one thread. */
static void explain_thread(const struct toucher *own, size_t own_count,
                           const struct toucher *touchers, size_t count,
                           struct stall_shares *shares)
{
    uint64_t beside_writes = 0; /* stalls on bytes that it reads, and nobody was seen to write */
    bool shares_bytes = false;

    for (const struct toucher *toucher = own; toucher < own + own_count; toucher++) {
        struct rivalry rivalry = rivalry_of(toucher, touchers, count);
        bool contends = toucher->writes ? rivalry.stalls : rivalry.writes;

        if (is_shared(&rivalry)) {
            shares->truly += toucher->samples;
            shares_bytes = true;
        } else if (!contends || toucher->samples < SETTLED_STALLS) {
            shares->doubtful += toucher->samples;
        } else if (toucher->writes) {
            shares->falsely += toucher->samples;
        } else {
            beside_writes += toucher->samples;
        }
    }
    /* Taking a mutex starts with a look at its kind: the thread needed the line in any case. */
    *(shares_bytes ? &shares->truly : &shares->falsely) += beside_writes;
}

enum judgement judge_stalls(const struct toucher *touchers, size_t count)
{
    struct stall_shares shares = {0};

    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && touchers[end].thread == touchers[start].thread) {
            end++;
        }
        explain_thread(touchers + start, end - start, touchers, count, &shares);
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
