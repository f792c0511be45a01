/*
 * A sample after an access does not prove a stall: a locked add is slow on a line of its own too.
 * What proves contention is that two threads were at one line at one time, and one was writing.
 */
#include "collector/sharing/inferred.h"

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

struct stall {
    const struct touch *touch;
    uint64_t line;
    uint64_t time_ns;
    uint64_t tid;
    uint32_t cpu;
    bool writes;
    bool met;
    bool kept;
};

static int compare_stalls(const void *left, const void *right)
{
    const struct stall *a = left;
    const struct stall *b = right;
    const uint64_t first[] = {a->line, a->time_ns, a->tid, a->touch->ip, a->touch->address};
    const uint64_t second[] = {b->line, b->time_ns, b->tid, b->touch->ip, b->touch->address};

    for (size_t i = 0; i < LENGTH_OF(first); i++) {
        if (first[i] != second[i]) {
            return compare_u64(first[i], second[i]);
        }
    }
    return 0;
}

static bool within(const struct stall *earlier, const struct stall *later, uint64_t periods)
{
    return (later->time_ns - earlier->time_ns) / periods <= earlier->touch->period;
}

static void meet(struct stall *a, struct stall *b)
{
    if (a->tid != b->tid && (a->writes || b->writes)) {
        a->met = true;
        b->met = true;
    }
}

static void meet_on_other_cpus(struct stall *stall, struct stall *end)
{
    for (struct stall *later = stall + 1; later < end && within(stall, later, MEETING_PERIODS);
         later++) {
        if (later->cpu != stall->cpu) {
            meet(stall, later);
        }
    }
}

/*
 * Where the CPU was not recorded: a thread that is sampled again one period later never left its
 * CPU in between, so whoever was sampled meanwhile ran on another.
 */
static void meet_while_running(struct stall *stall, struct stall *end)
{
    uint64_t period = stall->touch->period;
    struct stall *next = stall + 1;

    while (next < end && next->tid != stall->tid) {
        next++;
    }
    if (next < end && next->time_ns - stall->time_ns <= add_saturating(period, period / 10)) {
        for (struct stall *between = stall + 1; between < next; between++) {
            meet(stall, between);
            meet(between, next);
        }
    }
}

static bool find_meetings(struct stall *stalls, size_t count)
{
    size_t met = 0;
    size_t met_writes = 0;

    for (size_t i = 0; i < count; i++) {
        struct stall *end = stalls + min_u64(count, i + 1 + NEIGHBOUR_LIMIT);

        if (stalls[i].cpu == SAMPLE_NO_CPU) {
            meet_while_running(&stalls[i], end);
        } else {
            meet_on_other_cpus(&stalls[i], end);
        }
        met += stalls[i].met;
        met_writes += stalls[i].met && stalls[i].writes;
    }
    return met >= MET_STALLS && met_writes >= MET_WRITES;
}

static void mark_episodes(struct stall *stalls, size_t count)
{
    const struct stall *meeting = NULL;

    for (size_t i = 0; i < count; i++) {
        meeting = stalls[i].met ? &stalls[i] : meeting;
        stalls[i].kept = meeting && within(meeting, &stalls[i], EPISODE_PERIODS);
    }
    meeting = NULL;
    for (size_t i = count; i-- > 0;) {
        meeting = stalls[i].met ? &stalls[i] : meeting;
        stalls[i].kept |= meeting && within(&stalls[i], meeting, EPISODE_PERIODS);
    }
}

bool keep_contended_stalls(const struct gathered *gathered, uint64_t line_bytes,
                           const struct touch **touches, size_t *count, struct error *error)
{
    size_t total = *count;
    AUTO_FREE struct stall *stalls = array_new(total, sizeof(*stalls));

    if (!stalls) {
        return failure_memory(error);
    }
    for (size_t i = 0; i < total; i++) {
        const struct sample_context *setting = &gathered->settings[touches[i]->setting];
        const struct actor *actor = row_set_at(&gathered->actors, setting->actor);

        stalls[i] = (struct stall){
            .touch = touches[i],
            .line = touches[i]->address & line_bytes,
            .time_ns = touches[i]->time_ns,
            .tid = actor->tid,
            .cpu = setting->cpu,
            .writes = touches[i]->data_src & PERF_MEM_OP_STORE,
        };
    }
    array_sort(stalls, total, sizeof(*stalls), compare_stalls);
    for (size_t start = 0, end = 0; start < total; start = end) {
        while (end < total && stalls[end].line == stalls[start].line) {
            end++;
        }
        if (find_meetings(stalls + start, end - start)) {
            mark_episodes(stalls + start, end - start);
        }
    }
    *count = 0;
    for (size_t i = 0; i < total; i++) {
        if (stalls[i].kept) {
            touches[(*count)++] = stalls[i].touch;
        }
    }
    return true;
}
