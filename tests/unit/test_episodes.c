/* Which timer samples count as stalls: steps 1 and 2 of docs/timer.md. */
#include "collector/judge/episodes.h"
#include "support/random.h"
#include "support/testing.h"

enum {
    PERIOD_NS = 100,
    FAR_NS = 1000 * PERIOD_NS,
    STALL_LIMIT = 256,
};

struct timeline {
    struct timer_stall stalls[STALL_LIMIT];
    size_t count;
};

/* On a CPU of the thread's own. */
static struct timer_stall *add(struct timeline *timeline, uint32_t tid, uint64_t time_ns,
                               bool writes)
{
    struct timer_stall *stall = &timeline->stalls[timeline->count++];

    *stall = (struct timer_stall){
        .time_ns = time_ns, .period_ns = PERIOD_NS, .tid = tid, .cpu = tid, .writes = writes};
    return stall;
}

/* Far from each other, from FAR_NS on: a write, and `gap_ns` later a read by each other thread. */
static struct timeline meetings(uint64_t count, uint32_t threads, uint64_t gap_ns)
{
    struct timeline timeline = {0};

    for (uint64_t i = 1; i <= count; i++) {
        for (uint32_t tid = 1; tid <= threads; tid++) {
            add(&timeline, tid, i * FAR_NS + (tid > 1 ? gap_ns : 0), tid == 1);
        }
    }
    return timeline;
}

static size_t count_in_episodes(struct timeline timeline)
{
    size_t count = 0;

    episodes_mark(timeline.stalls, timeline.count);
    for (size_t i = 0; i < timeline.count; i++) {
        count += timeline.stalls[i].in_episode;
    }
    return count;
}

static void samples_meet_within_two_periods(void **unused)
{
    (void)unused;
    assert_int_equal(count_in_episodes(meetings(6, 2, 2 * PERIOD_NS + 1)), 12);
    assert_int_equal(count_in_episodes(meetings(6, 2, 2 * PERIOD_NS + 2)), 0);
}

static void a_meeting_takes_two_threads_two_cpus_one_line_and_a_write(void **unused)
{
    struct timeline spoilt[4];

    (void)unused;
    for (size_t i = 0; i < LENGTH_OF(spoilt); i++) {
        spoilt[i] = meetings(6, 2, 1);
    }
    assert_int_equal(count_in_episodes(spoilt[0]), 12);
    spoilt[0].stalls[0].tid = 2;
    spoilt[1].stalls[0].cpu = 2;
    spoilt[2].stalls[0].line = 64;
    spoilt[3].stalls[0].writes = false;
    for (size_t i = 0; i < LENGTH_OF(spoilt); i++) {
        assert_int_equal(count_in_episodes(spoilt[i]), 0);
    }
}

static void a_line_needs_twelve_that_meet_and_four_that_write(void **unused)
{
    struct timeline eleven = meetings(4, 3, 1);
    struct timeline three_writes = meetings(3, 4, 1);

    (void)unused;
    assert_int_equal(count_in_episodes(eleven), 12);
    eleven.count--;
    assert_int_equal(count_in_episodes(eleven), 0);
    assert_int_equal(count_in_episodes(three_writes), 0);
    three_writes.stalls[1].writes = true;
    assert_int_equal(count_in_episodes(three_writes), 12);
}

static void an_episode_reaches_forty_periods_each_way(void **unused)
{
    (void)unused;
    for (uint64_t periods = 40; periods <= 41; periods++) {
        struct timeline timeline = meetings(6, 2, 0);

        add(&timeline, 3, FAR_NS - periods * PERIOD_NS, false);
        add(&timeline, 3, FAR_NS + periods * PERIOD_NS, false);
        assert_int_equal(count_in_episodes(timeline), periods == 40 ? 14 : 12);
    }
}

static void an_implied_write_vouches_only_for_what_it_meets(void **unused)
{
    struct timeline timeline = meetings(12, 2, 0);

    (void)unused;
    for (size_t i = 0; i < timeline.count; i++) {
        timeline.stalls[i].implied = timeline.stalls[i].writes;
    }
    add(&timeline, 2, FAR_NS + 3 * PERIOD_NS, false);
    assert_int_equal(count_in_episodes(timeline), 24);
    /* The twelve that meet must be one in sixteen. */
    while (timeline.count < 12 + 12 * 16) {
        add(&timeline, 2, timeline.count, false);
    }
    assert_int_equal(count_in_episodes(timeline), 24);
    add(&timeline, 2, 0, false);
    assert_int_equal(count_in_episodes(timeline), 0);
}

static void without_cpus_a_thread_must_have_kept_running(void **unused)
{
    (void)unused;
    for (uint64_t again_ns = 110; again_ns <= 111; again_ns++) {
        struct timeline timeline = meetings(4, 2, PERIOD_NS / 2);

        for (uint64_t i = 1; i <= 4; i++) {
            add(&timeline, 1, i * FAR_NS + again_ns, true);
        }
        for (size_t i = 0; i < timeline.count; i++) {
            timeline.stalls[i].cpu = CPU_UNKNOWN;
        }
        assert_int_equal(count_in_episodes(timeline), again_ns == 110 ? 12 : 0);
    }
}

static void order_and_numbering_change_no_episode(void **unused)
{
    size_t contended = 0;

    (void)unused;
    for (uint64_t seed = 0; seed < 300; seed++) {
        struct timeline timeline = {0};
        struct timeline renumbered = {0};
        uint64_t state = seed;

        for (uint64_t time_ns = 0; timeline.count < STALL_LIMIT;) {
            uint32_t tid = 1 + (uint32_t)random_below(&state, 3);

            time_ns += 1 + random_below(&state, random_below(&state, 2) ? 300 : 9000);
            add(&timeline, tid, time_ns, random_below(&state, 2));
        }
        for (size_t i = STALL_LIMIT; i-- > 0;) {
            const struct timer_stall *stall = &timeline.stalls[i];

            add(&renumbered, 9 - stall->cpu, stall->time_ns, stall->writes);
        }
        episodes_mark(timeline.stalls, STALL_LIMIT);
        episodes_mark(renumbered.stalls, STALL_LIMIT);
        for (size_t i = 0; i < STALL_LIMIT; i++) {
            assert_int_equal(renumbered.stalls[i].in_episode, timeline.stalls[i].in_episode);
            contended += timeline.stalls[i].in_episode;
        }
    }
    assert_in_range(contended, 1000, 250 * STALL_LIMIT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(samples_meet_within_two_periods),
        cmocka_unit_test(a_meeting_takes_two_threads_two_cpus_one_line_and_a_write),
        cmocka_unit_test(a_line_needs_twelve_that_meet_and_four_that_write),
        cmocka_unit_test(an_episode_reaches_forty_periods_each_way),
        cmocka_unit_test(an_implied_write_vouches_only_for_what_it_meets),
        cmocka_unit_test(without_cpus_a_thread_must_have_kept_running),
        cmocka_unit_test(order_and_numbering_change_no_episode),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
