#include "collector/judge/judge.h"

#include "common/util/array.h"

enum {
    /* From this many samples, a thread's first and last say when it was at work on the line. */
    TIMED_SAMPLES = 4,
    LONE_THREAD_SAMPLES = 5,
    FIRM_LOADS = 3,
    FIRM_WRITES = 2,
    /*
     * Samples of truly shared fields often miss each other. With N places in use, an access and a
     * write meet once in N times, so this many times N tries all miss about once in 400.
     */
    TRIES_PER_PLACE = 6,
    FEWEST_PLACES =
        8, /* assumed where nothing overlaps, since the line may hold more than was seen */
    /* A load is truly shared if its bytes get this part of an even share of the others' writes. */
    OWN_BYTES_PARTS = 8,
    /* The lesser kind of sharing makes a line mixed from one part in this many. */
    MIXED_PARTS = 8,
};

struct thread {
    uint64_t samples;
    uint64_t writes;
    uint64_t first_ns;
    uint64_t last_ns;
};

enum {
    CONCURRENT = 1,
    PARTNERS = 2 /* one writes bytes that the other touches */
};

struct court {
    const struct toucher *touchers;
    size_t count;
    uint16_t thread_of[TOUCHER_LIMIT];
    struct thread threads[TOUCHER_LIMIT];
    size_t thread_count;
    uint64_t place_count; /* the distinct offsets */
    uint8_t *relations;   /* thread_count x thread_count */
};

/* Contended loads by what explains them, and the evidence behind that. */
struct findings {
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

static void list_threads(struct court *court)
{
    for (size_t i = 0; i < court->count; i++) {
        const struct toucher *toucher = &court->touchers[i];

        if (i == 0 || toucher->thread != toucher[-1].thread) {
            court->threads[court->thread_count++] = (struct thread){.first_ns = UINT64_MAX};
        }
        struct thread *thread = &court->threads[court->thread_count - 1];
        thread->samples += toucher->samples;
        thread->writes += toucher->writes;
        thread->first_ns = min_u64(thread->first_ns, toucher->first_ns);
        thread->last_ns = max_u64(thread->last_ns, toucher->last_ns);
        court->thread_of[i] = (uint16_t)(court->thread_count - 1);
    }
}

static uint64_t count_places(const struct toucher *touchers, size_t count)
{
    uint64_t places = 0;

    for (size_t i = 0; i < count; i++) {
        size_t first = 0;

        while (touchers[first].offset != touchers[i].offset) {
            first++;
        }
        places += first == i;
    }
    return places;
}

/* Threads that merely follow each other, as an object changes hands, do not share it. */
static bool are_concurrent(const struct thread *a, const struct thread *b)
{
    uint64_t length_a = a->last_ns - a->first_ns;
    uint64_t length_b = b->last_ns - b->first_ns;
    uint64_t start = max_u64(a->first_ns, b->first_ns);
    uint64_t end = min_u64(a->last_ns, b->last_ns);

    if (a->samples < TIMED_SAMPLES && b->samples < TIMED_SAMPLES) {
        return true;
    }
    if (a->samples < TIMED_SAMPLES || b->samples < TIMED_SAMPLES) {
        const struct thread *timed = a->samples < TIMED_SAMPLES ? b : a;
        uint64_t usual_gap = (timed->last_ns - timed->first_ns) / (timed->samples - 1);

        return start <= end || (start - end) / 3 <= usual_gap;
    }
    return start <= end && end - start >= min_u64(length_a, length_b) / 4;
}

static uint8_t *relation(const struct court *court, size_t a, size_t b)
{
    return &court->relations[court->thread_of[a] * court->thread_count + court->thread_of[b]];
}

static bool overlap(const struct toucher *a, const struct toucher *b)
{
    return a->offset < b->offset + max_u64(b->width_bytes, 1) &&
           b->offset < a->offset + max_u64(a->width_bytes, 1);
}

/* Threads that take turns on one CPU, as with per-CPU data, never pull the line from each other. */
static bool compete(const struct court *court, size_t a, size_t b)
{
    uint64_t cpu = court->touchers[a].cpu;
    bool one_cpu = cpu != CPU_UNKNOWN && cpu != CPU_SEVERAL && cpu == court->touchers[b].cpu;

    return *relation(court, a, b) & CONCURRENT && !one_cpu;
}

static void relate_threads(const struct court *court, struct findings *findings)
{
    for (size_t a = 0; a < court->thread_count; a++) {
        for (size_t b = 0; b < court->thread_count; b++) {
            if (a != b && are_concurrent(&court->threads[a], &court->threads[b])) {
                court->relations[a * court->thread_count + b] = CONCURRENT;
                findings->any_concurrent = true;
            }
        }
    }
    for (size_t writer = 0; writer < court->count; writer++) {
        for (size_t other = 0; court->touchers[writer].writes && other < court->count; other++) {
            if (compete(court, writer, other) &&
                overlap(&court->touchers[writer], &court->touchers[other])) {
                *relation(court, writer, other) |= PARTNERS;
                *relation(court, other, writer) |= PARTNERS;
                findings->any_overlap = true;
            }
        }
    }
}

/* Two threads that were seen often enough to say that they share no bytes. */
static bool are_strangers(const struct court *court, size_t a, size_t b)
{
    const struct thread *one = &court->threads[court->thread_of[a]];
    const struct thread *other = &court->threads[court->thread_of[b]];
    uint128 tries = (uint128)one->samples * other->writes + (uint128)other->samples * one->writes;

    /* Tries that reuse a sample are not independent, hence twice as many. */
    return !(*relation(court, a, b) & PARTNERS) &&
           tries >= (uint128)court->place_count * TRIES_PER_PLACE * 2;
}

/* Other threads' writes, as one toucher sees them. */
struct rival_writes {
    uint64_t on_own_bytes;
    uint64_t elsewhere;
    uint64_t by_strangers; /* of those elsewhere */
    uint64_t by_partners;  /* likewise */
};

static struct rival_writes count_rival_writes(const struct court *court, size_t index)
{
    struct rival_writes rivals = {0};

    for (size_t i = 0; i < court->count; i++) {
        uint64_t writes = court->touchers[i].writes;

        if (!writes || !compete(court, index, i)) {
            continue;
        }
        if (overlap(&court->touchers[index], &court->touchers[i])) {
            rivals.on_own_bytes += writes;
        } else {
            rivals.elsewhere += writes;
            rivals.by_strangers += are_strangers(court, index, i) ? writes : 0;
            rivals.by_partners += *relation(court, index, i) & PARTNERS ? writes : 0;
        }
    }
    return rivals;
}

static void explain_toucher(const struct court *court, size_t index, struct findings *findings)
{
    const struct toucher *toucher = &court->touchers[index];
    struct rival_writes rivals = count_rival_writes(court, index);
    uint64_t writes = rivals.on_own_bytes + rivals.elsewhere;
    double contended = (double)toucher->contended;

    findings->disjoint_pairs += (uint128)toucher->samples * rivals.elsewhere;
    if (!toucher->contended) {
        return;
    }
    /* A lock reads its settings and then takes the line anyway: the miss just comes early. */
    if (toucher->leads_to_write && 2 * rivals.by_partners > writes) {
        rivals.on_own_bytes += rivals.by_partners;
    }
    findings->disjoint_writes = max_u64(findings->disjoint_writes, rivals.elsewhere);
    findings->overlapping_writes = max_u64(findings->overlapping_writes, rivals.on_own_bytes);

    if (writes == 0) {
        findings->unexplained += contended;
    } else if (rivals.on_own_bytes * OWN_BYTES_PARTS * court->place_count >= writes) {
        /* Writes by threads that it shares nothing with still cost it the line for no reason. */
        double needless = (double)rivals.by_strangers / (double)writes;

        findings->falsely += contended * needless;
        findings->truly += contended * (1 - needless);
    } else if (!findings->any_overlap || writes >= court->place_count * TRIES_PER_PLACE ||
               2 * rivals.by_strangers >= writes) {
        findings->falsely += contended;
    } else {
        findings->doubtful += contended;
    }
}

static enum judgement judge_without_rivals(const struct court *court,
                                           const struct findings *findings)
{
    uint64_t samples = 0;
    uint64_t writes = 0;
    uint64_t cpu = CPU_UNKNOWN;

    for (size_t i = 0; i < court->count; i++) {
        samples += court->touchers[i].samples;
        writes += court->touchers[i].writes;
        cpu = cpu_union(cpu, court->touchers[i].cpu);
    }
    if (findings->any_concurrent) {
        return JUDGED_NO_WRITER;
    }
    if (samples < LONE_THREAD_SAMPLES) {
        return JUDGED_TOO_FEW;
    }
    /* Moving explains a contended load only if the thread wrote the line, and did move. */
    bool may_have_moved = cpu == CPU_SEVERAL || cpu == CPU_UNKNOWN;
    return writes && may_have_moved ? JUDGED_SINGLE_THREAD : JUDGED_NO_WRITER;
}

static enum judgement weigh(const struct court *court, const struct findings *findings)
{
    uint128 enough_pairs = (uint128)max_u64(court->place_count, FEWEST_PLACES) * TRIES_PER_PLACE;
    double explained = findings->falsely + findings->truly + findings->doubtful;
    bool firmly_false = findings->falsely >= FIRM_LOADS &&
                        findings->disjoint_writes >= FIRM_WRITES &&
                        findings->disjoint_pairs >= enough_pairs;
    bool firmly_true = findings->truly >= FIRM_LOADS &&
                       findings->overlapping_writes >= FIRM_WRITES &&
                       findings->truly >= findings->doubtful;

    if ((findings->truly + findings->doubtful) * MIXED_PARTS < explained) {
        if (firmly_false) {
            return JUDGED_FALSE;
        }
        return findings->any_overlap ? JUDGED_HINTS_TRUE : JUDGED_HINTS_FALSE;
    }
    if (!firmly_true) {
        return JUDGED_HINTS_TRUE;
    }
    return firmly_false && findings->falsely * MIXED_PARTS >= explained ? JUDGED_MIXED
                                                                        : JUDGED_TRUE;
}

static bool any_writes(const struct toucher *touchers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (touchers[i].writes) {
            return true;
        }
    }
    return false;
}

bool judge_line(const struct toucher *touchers, size_t count, bool read_only,
                enum judgement *judgement, struct error *error)
{
    struct findings findings = {0};
    struct court court; /* large, and filled only as far as it is used */

    if (read_only && !any_writes(touchers, count)) {
        *judgement = JUDGED_READ_ONLY;
        return true;
    }
    court.touchers = touchers;
    court.count = count;
    court.thread_count = 0;
    court.place_count = count_places(touchers, count);
    list_threads(&court);
    court.relations = array_new(court.thread_count * court.thread_count, 1);
    if (!court.relations) {
        return failure_memory(error);
    }
    relate_threads(&court, &findings);
    for (size_t i = 0; i < count; i++) {
        explain_toucher(&court, i, &findings);
    }
    bool mostly_unexplained =
        2 * (findings.falsely + findings.truly + findings.doubtful) <= findings.unexplained;
    *judgement =
        mostly_unexplained ? judge_without_rivals(&court, &findings) : weigh(&court, &findings);
    free(court.relations);
    return true;
}
