/*
 * The judge of hardware samples: explains each contended load by the writes that it competes with.
 */
#include <assert.h>
#include <math.h>

#include "collector/judge/judge.h"
#include "common/util/array.h"

enum {
    /* From this many samples, a thread's first and last say when it was at work on the line. */
    TIMED_SAMPLES = 4,
    LONE_THREAD_SAMPLES = 5,
    FIRM_LOADS = 3,
    FIRM_WRITES = 2,
    /*
     * Samples of truly shared fields often miss each other. With N offsets in use, an access and a
     * write meet once in N times, so this many times N tries all miss about once in 400.
     */
    TRIES_PER_OFFSET = 6,
    /* Assumed where nothing overlaps, since the line may hold more than was seen. */
    FEWEST_OFFSETS = 8,
    /* A load is truly shared if its bytes get this part of an even share of the others' writes. */
    OWN_BYTES_PARTS = 8,
    /* The lesser kind of sharing makes a line mixed from one part in this many. */
    MIXED_PARTS = 8,
};

/* All of one thread's samples on the line. */
struct thread_sum {
    uint64_t samples;
    uint64_t writes;
    uint64_t first_ns;
    uint64_t last_ns;
};

enum {
    CONCURRENT = 1,
    SHARE_BYTES = 2 /* one writes bytes that the other touches */
};

struct judged_line {
    const struct thread_offset_sum *sums;
    size_t count;
    uint16_t thread_of[JUDGE_SUM_LIMIT];
    struct thread_sum threads[JUDGE_SUM_LIMIT];
    size_t thread_count;
    uint64_t offset_count; /* distinct ones */
    double loads_per_store;
    uint8_t *relations; /* thread_count x thread_count */
};

/* Contended loads by what explains them, and the evidence behind that. */
struct load_evidence {
    double falsely;
    double truly;
    double doubtful; /* threads share other bytes, and too few writes were seen to clear these */
    double unexplained;
    uint128 disjoint_pairs;
    uint64_t disjoint_writes; /* the most that any one contended load competes with */
    uint64_t overlapping_writes;
    bool any_overlap;
    bool any_concurrent;
};

static void list_threads(struct judged_line *line)
{
    for (size_t i = 0; i < line->count; i++) {
        const struct thread_offset_sum *sum = &line->sums[i];

        assert(i == 0 || sum[-1].thread <= sum->thread);
        if (i == 0 || sum->thread != sum[-1].thread) {
            line->threads[line->thread_count++] = (struct thread_sum){.first_ns = UINT64_MAX};
        }
        struct thread_sum *thread = &line->threads[line->thread_count - 1];
        thread->samples += sum->samples;
        thread->writes += sum->writes;
        thread->first_ns = min_u64(thread->first_ns, sum->first_ns);
        thread->last_ns = max_u64(thread->last_ns, sum->last_ns);
        line->thread_of[i] = (uint16_t)(line->thread_count - 1);
    }
}

static uint64_t count_offsets(const struct thread_offset_sum *sums, size_t count)
{
    uint64_t places = 0;

    for (size_t i = 0; i < count; i++) {
        size_t first = 0;

        while (sums[first].offset != sums[i].offset) {
            first++;
        }
        places += first == i;
    }
    return places;
}

/* Threads that merely follow each other, as an object changes hands, do not share it. */
static bool are_concurrent(const struct thread_sum *a, const struct thread_sum *b)
{
    uint64_t length_a = a->last_ns - a->first_ns;
    uint64_t length_b = b->last_ns - b->first_ns;
    uint64_t start = max_u64(a->first_ns, b->first_ns);
    uint64_t end = min_u64(a->last_ns, b->last_ns);

    if (a->samples < TIMED_SAMPLES && b->samples < TIMED_SAMPLES) {
        return true;
    }
    if (a->samples < TIMED_SAMPLES || b->samples < TIMED_SAMPLES) {
        const struct thread_sum *timed = a->samples < TIMED_SAMPLES ? b : a;
        uint64_t usual_gap = (timed->last_ns - timed->first_ns) / (timed->samples - 1);

        return start <= end || (start - end) / 3 <= usual_gap;
    }
    return start <= end && end - start >= min_u64(length_a, length_b) / 4;
}

static uint8_t *relation(const struct judged_line *line, size_t a, size_t b)
{
    return &line->relations[line->thread_of[a] * line->thread_count + line->thread_of[b]];
}

static bool compete(const struct judged_line *line, size_t a, size_t b)
{
    return *relation(line, a, b) & CONCURRENT && judge_may_compete(&line->sums[a], &line->sums[b]);
}

static void relate_threads(const struct judged_line *line, struct load_evidence *evidence)
{
    for (size_t a = 0; a < line->thread_count; a++) {
        for (size_t b = 0; b < line->thread_count; b++) {
            if (a != b && are_concurrent(&line->threads[a], &line->threads[b])) {
                line->relations[a * line->thread_count + b] = CONCURRENT;
                evidence->any_concurrent = true;
            }
        }
    }
    for (size_t writer = 0; writer < line->count; writer++) {
        for (size_t other = 0; line->sums[writer].writes && other < line->count; other++) {
            if (compete(line, writer, other) &&
                judge_bytes_overlap(&line->sums[writer], &line->sums[other])) {
                *relation(line, writer, other) |= SHARE_BYTES;
                *relation(line, other, writer) |= SHARE_BYTES;
                evidence->any_overlap = true;
            }
        }
    }
}

/* Two threads that were seen often enough to say that they share no bytes. */
static bool are_unrelated(const struct judged_line *line, size_t a, size_t b)
{
    const struct thread_sum *one = &line->threads[line->thread_of[a]];
    const struct thread_sum *other = &line->threads[line->thread_of[b]];
    uint128 tries = (uint128)one->samples * other->writes + (uint128)other->samples * one->writes;

    /* Tries that reuse a sample are not independent, hence twice as many. */
    return !(*relation(line, a, b) & SHARE_BYTES) &&
           tries >= (uint128)line->offset_count * TRIES_PER_OFFSET * 2;
}

/* Other threads' writes, as they bear on one sum. */
struct competing_writes {
    uint64_t on_own_bytes;
    uint64_t elsewhere;
    uint64_t by_unrelated; /* of those elsewhere */
    uint64_t by_sharers;   /* likewise */
    /* All of them, and those by unrelated threads, as numbers of sampled loads. */
    double scaled;
    double scaled_by_unrelated;
};

/* Atomics are seen by the loads' event, and plain stores by one that may sample far more thinly. */
static double scale_writes(const struct judged_line *line, const struct thread_offset_sum *sum)
{
    uint64_t stores = min_u64(sum->plain_stores, sum->writes);

    return (double)(sum->writes - stores) + (double)stores * line->loads_per_store;
}

/* Scaling also counts stores that hit, so it may only lessen the blame. */
static double unrelated_part(const struct competing_writes *competing)
{
    double part =
        (double)competing->by_unrelated / (double)(competing->on_own_bytes + competing->elsewhere);

    return competing->scaled > 0 ? fmin(part, competing->scaled_by_unrelated / competing->scaled)
                                 : part;
}

static struct competing_writes count_competing_writes(const struct judged_line *line, size_t index)
{
    struct competing_writes competing = {0};

    for (size_t i = 0; i < line->count; i++) {
        uint64_t writes = line->sums[i].writes;

        if (!writes || !compete(line, index, i)) {
            continue;
        }
        competing.scaled += scale_writes(line, &line->sums[i]);
        if (judge_bytes_overlap(&line->sums[index], &line->sums[i])) {
            competing.on_own_bytes += writes;
            continue;
        }
        competing.elsewhere += writes;
        competing.by_sharers += *relation(line, index, i) & SHARE_BYTES ? writes : 0;
        if (are_unrelated(line, index, i)) {
            competing.by_unrelated += writes;
            competing.scaled_by_unrelated += scale_writes(line, &line->sums[i]);
        }
    }
    return competing;
}

static void explain_loads(const struct judged_line *line, size_t index,
                          struct load_evidence *evidence)
{
    const struct thread_offset_sum *sum = &line->sums[index];
    struct competing_writes competing = count_competing_writes(line, index);
    uint64_t writes = competing.on_own_bytes + competing.elsewhere;
    double contended = (double)(sum->contended - sum->needed);

    evidence->disjoint_pairs += (uint128)sum->samples * competing.elsewhere;
    if (!sum->contended) {
        return;
    }
    /* Writes by threads that it shares nothing with still cost it the line for no reason. */
    double by_unrelated = writes ? unrelated_part(&competing) : 0;

    /* A lock reads its settings and then takes the line anyway: the miss just comes early. */
    if (sum->leads_to_write && 2 * competing.by_sharers > writes) {
        competing.on_own_bytes += competing.by_sharers;
    }
    evidence->disjoint_writes = max_u64(evidence->disjoint_writes, competing.elsewhere);
    evidence->overlapping_writes =
        max_u64(evidence->overlapping_writes, sum->needed ? writes : competing.on_own_bytes);
    evidence->truly += (double)sum->needed;

    if (writes == 0) {
        evidence->unexplained += contended;
    } else if (competing.on_own_bytes * OWN_BYTES_PARTS * line->offset_count >= writes) {
        evidence->falsely += contended * by_unrelated;
        evidence->truly += contended * (1 - by_unrelated);
    } else if (!evidence->any_overlap || writes >= line->offset_count * TRIES_PER_OFFSET ||
               2 * competing.by_unrelated >= writes) {
        evidence->falsely += contended;
    } else {
        evidence->doubtful += contended;
    }
}

static enum judgement judge_unexplained(const struct judged_line *line,
                                        const struct load_evidence *evidence)
{
    uint64_t samples = 0;
    uint64_t writes = 0;
    uint64_t cpu = CPU_UNKNOWN;

    for (size_t i = 0; i < line->count; i++) {
        samples += line->sums[i].samples;
        writes += line->sums[i].writes;
        cpu = judge_cpu_union(cpu, line->sums[i].cpu);
    }
    if (evidence->any_concurrent) {
        return JUDGED_NO_WRITER;
    }
    if (samples < LONE_THREAD_SAMPLES) {
        return JUDGED_TOO_FEW;
    }
    /* Moving explains a contended load only if the thread wrote the line, and did move. */
    bool may_have_moved = cpu == CPU_SEVERAL || cpu == CPU_UNKNOWN;
    return writes && may_have_moved ? JUDGED_SINGLE_THREAD : JUDGED_NO_WRITER;
}

static enum judgement weigh(const struct judged_line *line, const struct load_evidence *evidence)
{
    uint128 enough_pairs = (uint128)max_u64(line->offset_count, FEWEST_OFFSETS) * TRIES_PER_OFFSET;
    double explained = evidence->falsely + evidence->truly + evidence->doubtful;
    bool firmly_false = evidence->falsely >= FIRM_LOADS &&
                        evidence->disjoint_writes >= FIRM_WRITES &&
                        evidence->disjoint_pairs >= enough_pairs;
    bool firmly_true = evidence->truly >= FIRM_LOADS &&
                       evidence->overlapping_writes >= FIRM_WRITES &&
                       evidence->truly >= evidence->doubtful;

    if ((evidence->truly + evidence->doubtful) * MIXED_PARTS < explained) {
        if (firmly_false) {
            return JUDGED_FALSE;
        }
        return evidence->any_overlap ? JUDGED_HINTS_TRUE : JUDGED_HINTS_FALSE;
    }
    if (!firmly_true) {
        return JUDGED_HINTS_TRUE;
    }
    return firmly_false && evidence->falsely * MIXED_PARTS >= explained ? JUDGED_MIXED
                                                                        : JUDGED_TRUE;
}

static bool any_writes(const struct thread_offset_sum *sums, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (sums[i].writes) {
            return true;
        }
    }
    return false;
}

bool judge_measured(const struct thread_offset_sum *sums, size_t count, double loads_per_store,
                    bool read_only, enum judgement *judgement, struct error *error)
{
    struct load_evidence evidence = {0};
    struct judged_line line; /* large, and filled only as far as it is used */

    assert(count > 0 && count <= JUDGE_SUM_LIMIT);
    if (read_only && !any_writes(sums, count)) {
        *judgement = JUDGED_READ_ONLY;
        return true;
    }
    line.sums = sums;
    line.count = count;
    line.loads_per_store = loads_per_store;
    line.thread_count = 0;
    line.offset_count = count_offsets(sums, count);
    list_threads(&line);
    line.relations = array_new(line.thread_count * line.thread_count, 1);
    if (!line.relations) {
        return failure_memory(error);
    }
    relate_threads(&line, &evidence);
    for (size_t i = 0; i < count; i++) {
        explain_loads(&line, i, &evidence);
    }
    bool mostly_unexplained =
        2 * (evidence.falsely + evidence.truly + evidence.doubtful) <= evidence.unexplained;
    *judgement = mostly_unexplained ? judge_unexplained(&line, &evidence) : weigh(&line, &evidence);
    free(line.relations);
    return true;
}
