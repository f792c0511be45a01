#include "collector/judge/pooling.h"

enum {
    /* Pairs are counted within MEETING_PERIODS, and within four times as many, and so on. */
    WINDOW_COUNT = 5,
    WIDEST = WINDOW_COUNT - 1,
    /* A stall is paired with this many samples on either side. */
    NEAR_SAMPLES = 32,
    /* A line with this many stalls, all from one thread, is that thread's own. */
    PRIVATE_STALLS = 8,
    /* A line is handed on if this many pairs should meet, and at most one in this many does. */
    TELLING_MEETINGS = 32,
    MEETING_PARTS = 16,
    ENOUGH_PAIRS = 48,
    ENOUGH_LINES = 8,
    /* Lines are read-mostly unless this many pairs, and one in this many, have a write. */
    WRITING_PAIRS = 16,
    /* With less than one pair for this many stalls, the lines are too many to stay in a cache, and
     * would be missed even if nobody shared them. */
    STALLS_PER_PAIR = 32,
    /* Rates that chance would make equal count as alike within this factor. */
    ALIKE_FACTOR = 4,
    /* Samples this part of a period apart are at one moment. */
    MOMENT_PARTS = 8,
    /* Threads keep to their own bytes if this many pairs should overlap for each that does. */
    TELLING_OVERLAPS = 32,
    TRUE_OVERLAPS = 8,
    /* Two accesses to a line overlap at least this often by chance. */
    CHANCE_PARTS = 64,
};

/* Each counts the pairs of a site's stall and another sample on its line. */
enum pair_count {
    ACROSS, /* from two threads on two CPUs */
    ACROSS_ASCENDING,
    ACROSS_AT_ONCE,
    ACROSS_LINES,
    ACROSS_WRITING,     /* those of which one writes */
    ACROSS_OVERLAPPING, /* of those */
    OWN,                /* from one thread, or one CPU */
    OWN_OVERLAPPING,
    OWN_WRITING,
    PAIR_COUNTS,
};

enum site_finding {
    SITE_UNCONTENDED,
    SITE_UNCLEAR,
    SITE_FALSE,
    SITE_TRUE,
    SITE_FINDINGS,
};

struct pooled_site {
    struct stall_site key;
    /* Values */
    uint64_t stalls;
    uint64_t writes;
    uint64_t atomic;
    uint64_t cpus; /* folded into 64 bits */
    uint64_t pairs[WINDOW_COUNT][PAIR_COUNTS];
    uint64_t first_ns; /* of the pairs across threads; 0 if there is none */
    uint64_t last_ns;
    uint64_t last_line[WINDOW_COUNT]; /* so that each line counts once */
    uint64_t finding;
};

void stall_pool_init(struct stall_pool *pool)
{
    *pool = (struct stall_pool){.sites = ROW_SET_OF(struct pooled_site, stalls)};
}

void stall_pool_release(struct stall_pool *pool)
{
    row_set_release(&pool->sites);
}

/* A task that moves among threads takes its line along, and they meet far less than by chance. */
static bool threads_take_turns(const struct timer_stall *stalls, size_t count)
{
    uint64_t span_ns = stalls[count - 1].time_ns - stalls->time_ns;
    uint64_t periods = max_u64(span_ns / max_u64(stalls->period_ns, 1), 1);
    uint64_t of_first_thread = 0;
    uint64_t of_others = 0;
    uint64_t met = 0;

    for (size_t i = 0; i < count; i++) {
        *(stalls[i].tid == stalls->tid ? &of_first_thread : &of_others) += !stalls[i].implied;
        met += stalls[i].met;
    }
    uint64_t near_periods = max_u64(of_first_thread, of_others) * 2 * MEETING_PERIODS;
    uint64_t by_chance =
        min_u64(of_first_thread, of_others) * min_u64(near_periods, periods) / periods;

    return by_chance >= TELLING_MEETINGS && met * MEETING_PARTS <= 2 * by_chance;
}

/* Not a line that speaks for itself, as contended, private or handed on. */
static bool is_thinly_sampled(const struct timer_stall *stalls, size_t count)
{
    size_t stalled = 0;
    size_t in_episodes = 0;
    bool one_thread = true;

    for (size_t i = 0; i < count; i++) {
        if (stalls[i].cpu == CPU_UNKNOWN) {
            return false;
        }
        stalled += !stalls[i].implied;
        in_episodes += !stalls[i].implied && stalls[i].in_episode;
        one_thread &= stalls[i].tid == stalls[0].tid;
    }
    return 2 * in_episodes < stalled && !(one_thread && stalled >= PRIVATE_STALLS) &&
           !threads_take_turns(stalls, count);
}

/* WINDOW_COUNT if they are too far apart. */
static size_t window_of(const struct timer_stall *earlier, const struct timer_stall *later)
{
    uint64_t lag_ns = (later->time_ns - earlier->time_ns) / MEETING_PERIODS;
    size_t window = 0;

    while (window < WINDOW_COUNT && lag_ns >> 2 * window > earlier->period_ns) {
        window++;
    }
    return window;
}

static void widen_span(struct pooled_site *site, uint64_t first_ns, uint64_t last_ns)
{
    if (last_ns) {
        site->first_ns = site->last_ns ? min_u64(site->first_ns, first_ns) : first_ns;
        site->last_ns = max_u64(site->last_ns, last_ns);
    }
}

/* `stall` is the site's own, and is one of the other two. */
static void add_pair(struct pooled_site *site, const struct timer_stall *stall,
                     const struct timer_stall *earlier, const struct timer_stall *later,
                     uint64_t line_number)
{
    const struct timer_stall *other = stall == earlier ? later : earlier;
    uint64_t lag_ns = later->time_ns - earlier->time_ns;
    bool overlap = earlier->offset < later->offset + later->width_bytes &&
                   later->offset < earlier->offset + earlier->width_bytes;
    bool writes = stall->writes || other->writes;
    bool is_own = other->tid == stall->tid || other->cpu == stall->cpu;
    bool ascends = earlier->site.ip != later->site.ip ? earlier->site.ip < later->site.ip
                                                      : earlier->tid < later->tid;

    if (is_own && lag_ns == 0) {
        return;
    }
    for (size_t window = window_of(earlier, later); window < WINDOW_COUNT; window++) {
        uint64_t *pairs = site->pairs[window];

        if (is_own) {
            pairs[OWN]++;
            pairs[OWN_OVERLAPPING] += overlap;
            pairs[OWN_WRITING] += other->writes;
            continue;
        }
        pairs[ACROSS]++;
        pairs[ACROSS_ASCENDING] += ascends;
        pairs[ACROSS_AT_ONCE] += lag_ns <= earlier->period_ns / MOMENT_PARTS;
        pairs[ACROSS_WRITING] += writes;
        pairs[ACROSS_OVERLAPPING] += writes && overlap;
        pairs[ACROSS_LINES] += site->last_line[window] != line_number;
        site->last_line[window] = line_number;
        site->cpus |= UINT64_C(1) << stall->cpu % 64 | UINT64_C(1) << other->cpu % 64;
        widen_span(site, earlier->time_ns, later->time_ns);
    }
}

bool stall_pool_add_line(struct stall_pool *pool, const struct timer_stall *stalls, size_t count,
                         struct error *error)
{
    if (!is_thinly_sampled(stalls, count)) {
        return true;
    }
    pool->line_count++;
    for (size_t i = 0; i < count; i++) {
        const struct timer_stall *stall = &stalls[i];

        if (stall->implied) {
            continue;
        }
        struct pooled_site *site = row_set_upsert(&pool->sites, &stall->site);
        if (!site) {
            return failure_memory(error);
        }
        site->stalls++;
        site->writes += stall->writes;
        site->atomic |= stall->atomic;
        for (size_t j = i - min_u64(i, NEAR_SAMPLES); j < min_u64(count, i + 1 + NEAR_SAMPLES);
             j++) {
            add_pair(site, stall, &stalls[min_u64(i, j)], &stalls[max_u64(i, j)], pool->line_count);
        }
    }
    return true;
}

bool stall_pool_absorb(struct stall_pool *pool, const struct stall_pool *other, struct error *error)
{
    for (size_t i = 0; i < other->sites.count; i++) {
        const struct pooled_site *more = row_set_at(&other->sites, i);
        struct pooled_site *site = row_set_upsert(&pool->sites, more);

        if (!site) {
            return failure_memory(error);
        }
        site->stalls += more->stalls;
        site->writes += more->writes;
        site->atomic |= more->atomic;
        site->cpus |= more->cpus;
        widen_span(site, more->first_ns, more->last_ns);
        for (size_t window = 0; window < WINDOW_COUNT; window++) {
            for (size_t kind = 0; kind < PAIR_COUNTS; kind++) {
                site->pairs[window][kind] += more->pairs[window][kind];
            }
        }
    }
    return true;
}

/* Each of them adds as many pairs across threads as a thread has of its own. */
static uint64_t other_cpus(const struct pooled_site *site)
{
    return max_u64((uint64_t)__builtin_popcountll(site->cpus), 2) - 1;
}

/* Lines that are handed on go one way, or stay long with one thread. Contended ones do neither. */
static bool lines_go_back_and_forth(const struct pooled_site *site, size_t window)
{
    const uint64_t *pairs = site->pairs[window];
    uint64_t across = pairs[ACROSS];
    uint64_t rarer_way = min_u64(pairs[ACROSS_ASCENDING], across - pairs[ACROSS_ASCENDING]);

    if (across * ALIKE_FACTOR < pairs[OWN]) {
        return false;
    }
    if (2 * pairs[ACROSS_AT_ONCE] >= across) {
        return true;
    }
    return rarer_way * ALIKE_FACTOR >= across - rarer_way &&
           (window == 0 || pairs[OWN] * ALIKE_FACTOR * other_cpus(site) >= across);
}

/* How many pairs across threads would overlap if the threads used the same bytes. */
static uint64_t expected_overlaps(const uint64_t *pairs)
{
    uint128 like_own = (uint128)pairs[ACROSS_WRITING] * pairs[OWN_OVERLAPPING] / (pairs[OWN] + 1);

    return max_u64((uint64_t)like_own, pairs[ACROSS_WRITING] / CHANCE_PARTS);
}

static enum site_finding compare_bytes(const struct pooled_site *site, size_t window)
{
    while (window < WIDEST && expected_overlaps(site->pairs[window]) < TELLING_OVERLAPS) {
        window++;
    }
    const uint64_t *pairs = site->pairs[window];
    uint64_t expected = expected_overlaps(pairs);
    uint64_t overlaps = pairs[ACROSS_OVERLAPPING];

    if (overlaps >= TRUE_OVERLAPS && overlaps * ALIKE_FACTOR >= expected) {
        return SITE_TRUE;
    }
    /* A read by a thread that writes these lines too, as of a mutex's kind, says nothing. */
    if (!site->writes &&
        pairs[OWN_WRITING] * ALIKE_FACTOR * other_cpus(site) >= pairs[ACROSS_WRITING]) {
        return SITE_UNCLEAR;
    }
    return max_u64(overlaps, 1) * TELLING_OVERLAPS <= expected ? SITE_FALSE : SITE_UNCLEAR;
}

/* A loop that sweeps whole lines has them prefetched, and is as slow on lines of its own. */
static bool sweeps_lines(const struct pooled_site *site)
{
    const uint64_t *pairs = site->pairs[WIDEST];

    return !site->atomic && 2 * pairs[OWN_OVERLAPPING] < pairs[OWN];
}

/* The narrowest window with enough pairs decides: in a wide one, even hand-overs look random. */
static enum site_finding judge_site(const struct pooled_site *site)
{
    const uint64_t *all = site->pairs[WIDEST];

    if (all[ACROSS] * STALLS_PER_PAIR < site->stalls || all[ACROSS_WRITING] < WRITING_PAIRS ||
        all[ACROSS_WRITING] * WRITING_PAIRS < all[ACROSS]) {
        return SITE_UNCONTENDED;
    }
    for (size_t window = 0; window < WINDOW_COUNT; window++) {
        const uint64_t *pairs = site->pairs[window];
        uint64_t enough = window == WIDEST ? ENOUGH_PAIRS / 2 : ENOUGH_PAIRS;

        if (pairs[ACROSS] < enough || pairs[ACROSS_LINES] < ENOUGH_LINES) {
            continue;
        }
        if (!lines_go_back_and_forth(site, window)) {
            break;
        }
        enum site_finding finding = compare_bytes(site, window);
        return finding != SITE_FALSE && sweeps_lines(site) ? SITE_UNCONTENDED : finding;
    }
    return SITE_UNCONTENDED;
}

void stall_pool_conclude(struct stall_pool *pool)
{
    for (size_t i = 0; i < pool->sites.count; i++) {
        struct pooled_site *site = row_set_at(&pool->sites, i);

        site->finding = judge_site(site);
    }
}

static enum site_finding finding_for(const struct stall_pool *pool, const struct timer_stall *stall)
{
    const struct pooled_site *site = row_set_find(&pool->sites, &stall->site);

    if (!site || stall->time_ns < site->first_ns || stall->time_ns > site->last_ns) {
        return SITE_UNCONTENDED;
    }
    return (enum site_finding)site->finding;
}

bool stall_pool_judge_line(const struct stall_pool *pool, struct timer_stall *stalls, size_t count,
                           enum judgement *judgement)
{
    size_t votes[SITE_FINDINGS] = {0};

    if (!is_thinly_sampled(stalls, count)) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        votes[finding_for(pool, &stalls[i])] += !stalls[i].implied;
    }
    if (votes[SITE_UNCLEAR] + votes[SITE_FALSE] + votes[SITE_TRUE] == 0) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        stalls[i].in_episode |= stalls[i].implied || finding_for(pool, &stalls[i]);
    }
    if (votes[SITE_TRUE]) {
        *judgement = JUDGED_HINTS_TRUE;
    } else {
        *judgement = votes[SITE_FALSE] ? JUDGED_HINTS_FALSE : JUDGED_TOO_FEW;
    }
    return true;
}
