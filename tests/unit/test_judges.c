/* The judges of one line: each rule of docs/verdicts.md and docs/timer.md, on both of its sides. */
#include "collector/judge/judge.h"
#include "support/random.h"
#include "support/testing.h"

enum {
    A = 1,
    B,
    C,
    RANDOM_THREADS = 4,
    RANDOM_SUM_LIMIT = 3 * RANDOM_THREADS,
};

/* Contended loads and stores of 8 bytes, from time 0 to 1000, on a CPU of the thread's own. */
static struct thread_offset_sum sum(uint64_t thread, uint64_t offset, uint64_t loads,
                                    uint64_t stores)
{
    return (struct thread_offset_sum){
        .thread = thread,
        .offset = offset,
        .width_bytes = 8,
        .cpu = thread,
        .samples = loads + stores,
        .writes = stores,
        .contended = loads,
        .last_ns = 1000,
    };
}

static struct thread_offset_sum during(uint64_t first_ns, uint64_t last_ns,
                                       struct thread_offset_sum base)
{
    base.first_ns = first_ns;
    base.last_ns = last_ns;
    return base;
}

static struct thread_offset_sum on_cpu(uint64_t cpu, struct thread_offset_sum base)
{
    base.cpu = cpu;
    return base;
}

static struct thread_offset_sum of_width(uint64_t bytes, struct thread_offset_sum base)
{
    base.width_bytes = bytes;
    return base;
}

static enum judgement measured(const struct thread_offset_sum *sums, size_t count)
{
    enum judgement judgement;

    assert_succeeds(judge_measured(sums, count, 1, false, &judgement, &error));
    return judgement;
}

#define assert_judged(judge, expected, ...)                                 \
    do {                                                                    \
        const struct thread_offset_sum sums_[] = {__VA_ARGS__};             \
        assert_string_equal(judgement_name(judge(sums_, LENGTH_OF(sums_))), \
                            judgement_name(expected));                      \
    } while (0)

static void false_sharing_needs_firm_evidence(void **unused)
{
    (void)unused;
    /* 48 pairs that miss each other, then 45. */
    assert_judged(measured, JUDGED_FALSE, sum(A, 0, 4, 4), sum(B, 8, 3, 3));
    assert_judged(measured, JUDGED_HINTS_FALSE, sum(A, 0, 3, 4), sum(B, 8, 3, 3));
    assert_judged(measured, JUDGED_FALSE, sum(A, 0, 3, 0), sum(B, 8, 0, 50));
    assert_judged(measured, JUDGED_HINTS_FALSE, sum(A, 0, 2, 0), sum(B, 8, 0, 50));
    assert_judged(measured, JUDGED_FALSE, sum(A, 0, 60, 0), sum(B, 8, 0, 2));
    assert_judged(measured, JUDGED_HINTS_FALSE, sum(A, 0, 60, 0), sum(B, 8, 0, 1));
}

static void true_sharing_needs_firm_evidence(void **unused)
{
    (void)unused;
    assert_judged(measured, JUDGED_TRUE, sum(A, 0, 3, 0), sum(B, 0, 0, 2));
    assert_judged(measured, JUDGED_HINTS_TRUE, sum(A, 0, 2, 0), sum(B, 0, 0, 2));
    assert_judged(measured, JUDGED_HINTS_TRUE, sum(A, 0, 3, 0), sum(B, 0, 0, 1));
}

static void one_common_byte_is_shared(void **unused)
{
    (void)unused;
    assert_judged(measured, JUDGED_TRUE, sum(A, 0, 9, 9), sum(B, 7, 9, 9));
    assert_judged(measured, JUDGED_FALSE, sum(A, 0, 9, 9), sum(B, 8, 9, 9));
    assert_judged(measured, JUDGED_TRUE, of_width(0, sum(A, 0, 9, 9)),
                  of_width(0, sum(B, 0, 9, 9)));
    assert_judged(measured, JUDGED_FALSE, of_width(0, sum(A, 0, 9, 9)),
                  of_width(0, sum(B, 1, 9, 9)));
    assert_judged(judge_stalls, JUDGED_TRUE, sum(A, 0, 9, 9), sum(B, 7, 9, 9));
    assert_judged(judge_stalls, JUDGED_FALSE, sum(A, 0, 9, 9), sum(B, 8, 9, 9));
}

static void threads_compete_only_at_one_time(void **unused)
{
    struct thread_offset_sum a = sum(A, 0, 11, 0);

    (void)unused;
    /* A quarter of the shorter span. */
    assert_judged(measured, JUDGED_FALSE, a, during(800, 1600, sum(B, 8, 0, 9)));
    assert_judged(measured, JUDGED_SINGLE_THREAD, a, during(801, 1601, sum(B, 8, 0, 9)));
    /* A thread of under four samples: within three of the other's usual gaps, of 100 each. */
    assert_judged(measured, JUDGED_HINTS_FALSE, a, during(1302, 1400, sum(B, 8, 0, 3)));
    assert_judged(measured, JUDGED_SINGLE_THREAD, a, during(1303, 1400, sum(B, 8, 0, 3)));
    assert_judged(measured, JUDGED_SINGLE_THREAD, a, during(1302, 1400, sum(B, 8, 0, 4)));
    /* Two such threads: always. */
    assert_judged(measured, JUDGED_TRUE, sum(A, 0, 3, 0), during(9000, 9100, sum(B, 0, 0, 3)));
    assert_judged(judge_stalls, JUDGED_FALSE, a, during(1000, 2000, sum(B, 8, 0, 9)));
    assert_judged(judge_stalls, JUDGED_TOO_FEW, a, during(1001, 2000, sum(B, 8, 0, 9)));
}

static void threads_on_one_cpu_do_not_compete(void **unused)
{
    const uint64_t not_one[] = {CPU_UNKNOWN, CPU_SEVERAL};
    struct thread_offset_sum a = sum(A, 0, 9, 9);
    struct thread_offset_sum b = sum(B, 8, 9, 9);

    (void)unused;
    assert_judged(measured, JUDGED_NO_WRITER, on_cpu(5, a), on_cpu(5, b));
    assert_judged(judge_stalls, JUDGED_TOO_FEW, on_cpu(5, a), on_cpu(5, b));
    for (size_t i = 0; i < LENGTH_OF(not_one); i++) {
        assert_judged(measured, JUDGED_FALSE, on_cpu(not_one[i], a), on_cpu(not_one[i], b));
        assert_judged(judge_stalls, JUDGED_FALSE, on_cpu(not_one[i], a), on_cpu(not_one[i], b));
    }
}

static void a_lone_thread_must_have_written_and_moved(void **unused)
{
    (void)unused;
    assert_judged(measured, JUDGED_SINGLE_THREAD, on_cpu(CPU_SEVERAL, sum(A, 0, 4, 1)));
    assert_judged(measured, JUDGED_TOO_FEW, on_cpu(CPU_SEVERAL, sum(A, 0, 3, 1)));
    assert_judged(measured, JUDGED_NO_WRITER, on_cpu(CPU_SEVERAL, sum(A, 0, 5, 0)));
    assert_judged(measured, JUDGED_NO_WRITER, sum(A, 0, 4, 1));
}

static void a_sampled_write_overrules_read_only(void **unused)
{
    const struct thread_offset_sum sums[] = {sum(A, 0, 9, 0), sum(B, 0, 9, 0), sum(C, 0, 0, 9)};
    enum judgement judgement;

    (void)unused;
    assert_succeeds(judge_measured(sums, 2, 1, true, &judgement, &error));
    assert_int_equal(judgement, JUDGED_READ_ONLY);
    assert_succeeds(judge_measured(sums, 3, 1, true, &judgement, &error));
    assert_int_equal(judgement, JUDGED_TRUE);
}

static void a_load_is_explained_by_the_writes_beside_it(void **unused)
{
    struct thread_offset_sum loads = sum(A, 0, 100, 0);

    (void)unused;
    /* 1 in 8N on its own bytes. */
    assert_judged(measured, JUDGED_TRUE, loads, sum(B, 0, 0, 2), sum(B, 8, 0, 30));
    assert_judged(measured, JUDGED_FALSE, loads, sum(B, 0, 0, 2), sum(B, 8, 0, 31));
    /* Where other bytes are shared, it takes 6N writes to clear its own. */
    assert_judged(measured, JUDGED_FALSE, loads, sum(A, 8, 0, 1), sum(B, 8, 0, 12));
    assert_judged(measured, JUDGED_HINTS_TRUE, loads, sum(A, 8, 0, 1), sum(B, 8, 0, 11));
    loads.leads_to_write = true;
    assert_judged(measured, JUDGED_TRUE, loads, sum(A, 8, 0, 1), sum(B, 8, 0, 12));
}

static void an_eighth_of_the_lesser_kind_is_mixed(void **unused)
{
    struct thread_offset_sum stores = sum(B, 0, 0, 20);

    (void)unused;
    assert_judged(measured, JUDGED_MIXED, sum(A, 0, 10, 0), sum(A, 8, 70, 0), stores);
    assert_judged(measured, JUDGED_FALSE, sum(A, 0, 10, 0), sum(A, 8, 71, 0), stores);
    assert_judged(measured, JUDGED_MIXED, sum(A, 0, 70, 0), sum(A, 8, 10, 0), stores);
    assert_judged(measured, JUDGED_TRUE, sum(A, 0, 71, 0), sum(A, 8, 10, 0), stores);
    /* An unrelated thread's part of the writes is false sharing. */
    assert_judged(measured, JUDGED_MIXED, sum(A, 0, 80, 0), sum(B, 0, 0, 70), sum(C, 8, 0, 10));
    assert_judged(measured, JUDGED_TRUE, sum(A, 0, 80, 0), sum(B, 0, 0, 71), sum(C, 8, 0, 10));
}

static void over_a_third_of_the_loads_must_be_explained(void **unused)
{
    struct thread_offset_sum a = sum(A, 0, 10, 0);
    struct thread_offset_sum b = sum(B, 8, 0, 20);

    (void)unused;
    assert_judged(measured, JUDGED_FALSE, a, b, on_cpu(B, sum(C, 16, 19, 0)));
    assert_judged(measured, JUDGED_NO_WRITER, a, b, on_cpu(B, sum(C, 16, 20, 0)));
}

static void stalls_count_when_repeated_beside_a_writer(void **unused)
{
    (void)unused;
    assert_judged(judge_stalls, JUDGED_FALSE, sum(A, 0, 0, 6), sum(B, 8, 6, 0));
    assert_judged(judge_stalls, JUDGED_TOO_FEW, sum(A, 0, 0, 5), sum(B, 8, 5, 0));
    assert_judged(judge_stalls, JUDGED_TOO_FEW, sum(A, 0, 50, 0), sum(B, 8, 50, 0));
    /* Over half must be explained. */
    assert_judged(judge_stalls, JUDGED_FALSE, sum(A, 0, 0, 11), sum(B, 8, 0, 5), sum(C, 16, 0, 5));
    assert_judged(judge_stalls, JUDGED_TOO_FEW, sum(A, 0, 0, 10), sum(B, 8, 0, 5),
                  sum(C, 16, 0, 5));
}

static void stalls_are_shared_from_one_in_32(void **unused)
{
    (void)unused;
    assert_judged(judge_stalls, JUDGED_MIXED, sum(A, 0, 0, 100), sum(B, 0, 1, 0), sum(B, 8, 0, 31));
    assert_judged(judge_stalls, JUDGED_FALSE, sum(A, 0, 0, 100), sum(B, 0, 1, 0), sum(B, 8, 0, 32));
}

static void a_fifth_of_the_stalls_is_mixed(void **unused)
{
    (void)unused;
    assert_judged(judge_stalls, JUDGED_MIXED, sum(A, 0, 0, 40), sum(B, 0, 0, 40), sum(C, 8, 0, 20));
    assert_judged(judge_stalls, JUDGED_TRUE, sum(A, 0, 0, 40), sum(B, 0, 0, 40), sum(C, 8, 0, 19));
    assert_judged(judge_stalls, JUDGED_MIXED, sum(A, 0, 0, 10), sum(B, 0, 0, 10), sum(C, 8, 0, 80));
    assert_judged(judge_stalls, JUDGED_FALSE, sum(A, 0, 0, 10), sum(B, 0, 0, 10), sum(C, 8, 0, 81));
}

static struct thread_offset_sum before_a_write(struct thread_offset_sum base)
{
    base.leads_to_write = true;
    return base;
}

static struct thread_offset_sum implied(uint64_t companions, struct thread_offset_sum base)
{
    base.implied = base.samples;
    base.companions = companions;
    return base;
}

static void reading_beside_shared_bytes_is_mixed_unless_it_leads_to_them(void **unused)
{
    struct thread_offset_sum reads = sum(A, 8, 100, 0);
    struct thread_offset_sum other = sum(B, 0, 0, 20);

    (void)unused;
    assert_judged(judge_stalls, JUDGED_MIXED, sum(A, 0, 0, 20), reads, other);
    assert_judged(judge_stalls, JUDGED_TRUE, sum(A, 0, 0, 20), before_a_write(reads), other);
    assert_judged(judge_stalls, JUDGED_TRUE, implied(100, sum(A, 0, 100, 0)), reads, other);
    assert_judged(judge_stalls, JUDGED_FALSE, implied(0, sum(A, 0, 100, 0)), reads, other);
    assert_judged(judge_stalls, JUDGED_FALSE, sum(A, 0, 0, 10), sum(B, 0, 0, 10),
                  sum(C, 8, 100, 0));
}

static void implied_stores_are_evidence_but_no_stalls(void **unused)
{
    struct thread_offset_sum stores = implied(0, sum(B, 8, 0, 700));

    (void)unused;
    assert_judged(judge_stalls, JUDGED_FALSE, sum(A, 0, 6, 0), stores);
    assert_judged(judge_stalls, JUDGED_TOO_FEW, sum(A, 0, 5, 0), stores);
    /* Each stalls on the field that it reads first, and a few samples show both writing both. */
    assert_judged(judge_stalls, JUDGED_TRUE, sum(A, 0, 500, 2), implied(0, sum(A, 8, 0, 2)),
                  implied(0, sum(B, 0, 0, 2)), sum(B, 8, 500, 2));
}

static size_t draw_line(uint64_t seed, struct thread_offset_sum *sums)
{
    uint64_t state = seed;
    uint64_t threads = 1 + random_below(&state, RANDOM_THREADS);
    uint64_t most = 2 + random_below(&state, 40);
    size_t count = 0;

    for (uint64_t thread = 1; thread <= threads; thread++) {
        uint64_t offset = 8 * random_below(&state, 4);

        for (uint64_t left = 1 + random_below(&state, 3); left > 0; left--, offset += 8) {
            uint64_t loads = 1 + random_below(&state, most);
            uint64_t first_ns = random_below(&state, 1000);
            struct thread_offset_sum *drawn = &sums[count++];

            *drawn = sum(thread, offset, loads, random_below(&state, most));
            drawn->cpu = random_below(&state, 5);
            *drawn = during(first_ns, first_ns + random_below(&state, 3000), *drawn);
        }
    }
    return count;
}

static void numbering_and_the_clock_change_no_judgement(void **unused)
{
    bool seen[JUDGEMENT_COUNT] = {false};

    (void)unused;
    for (uint64_t seed = 0; seed < 3000; seed++) {
        struct thread_offset_sum sums[RANDOM_SUM_LIMIT];
        struct thread_offset_sum mirrored[RANDOM_SUM_LIMIT];
        size_t count = draw_line(seed, sums);

        for (size_t i = 0; i < count; i++) {
            struct thread_offset_sum *other = &mirrored[count - 1 - i];

            *other = during(sums[i].first_ns + seed, sums[i].last_ns + seed, sums[i]);
            other->thread = 1000 - 7 * sums[i].thread;
            other->offset = 56 - sums[i].offset;
            other->cpu = sums[i].cpu == CPU_UNKNOWN ? CPU_UNKNOWN : 9 - sums[i].cpu;
        }
        assert_int_equal(measured(mirrored, count), measured(sums, count));
        assert_int_equal(judge_stalls(mirrored, count), judge_stalls(sums, count));
        seen[measured(sums, count)] = true;
    }
    for (enum judgement judgement = 0; judgement < JUDGED_READ_ONLY; judgement++) {
        assert_true(seen[judgement]);
    }
}

static void threads_at_one_offset_never_share_falsely(void **unused)
{
    (void)unused;
    for (uint64_t seed = 0; seed < 1000; seed++) {
        struct thread_offset_sum sums[RANDOM_SUM_LIMIT];
        size_t count = draw_line(seed, sums);

        for (size_t i = 0; i < count; i++) {
            sums[i].offset = 0;
            sums[i].width_bytes = 1 + i;
            sums[i].writes = max_u64(sums[i].writes, 1);
        }
        const enum judgement judgements[] = {measured(sums, count), judge_stalls(sums, count)};
        for (size_t i = 0; i < LENGTH_OF(judgements); i++) {
            assert_int_not_equal(judgements[i], JUDGED_FALSE);
            assert_int_not_equal(judgements[i], JUDGED_MIXED);
            assert_int_not_equal(judgements[i], JUDGED_HINTS_FALSE);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(false_sharing_needs_firm_evidence),
        cmocka_unit_test(true_sharing_needs_firm_evidence),
        cmocka_unit_test(one_common_byte_is_shared),
        cmocka_unit_test(threads_compete_only_at_one_time),
        cmocka_unit_test(threads_on_one_cpu_do_not_compete),
        cmocka_unit_test(a_lone_thread_must_have_written_and_moved),
        cmocka_unit_test(a_sampled_write_overrules_read_only),
        cmocka_unit_test(a_load_is_explained_by_the_writes_beside_it),
        cmocka_unit_test(an_eighth_of_the_lesser_kind_is_mixed),
        cmocka_unit_test(over_a_third_of_the_loads_must_be_explained),
        cmocka_unit_test(stalls_count_when_repeated_beside_a_writer),
        cmocka_unit_test(stalls_are_shared_from_one_in_32),
        cmocka_unit_test(a_fifth_of_the_stalls_is_mixed),
        cmocka_unit_test(reading_beside_shared_bytes_is_mixed_unless_it_leads_to_them),
        cmocka_unit_test(implied_stores_are_evidence_but_no_stalls),
        cmocka_unit_test(numbering_and_the_clock_change_no_judgement),
        cmocka_unit_test(threads_at_one_offset_never_share_falsely),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
