/* From many instances to one verdict: each rule of docs/verdicts.md, on both of its sides. */
#include "common/profile/verdict.h"
#include "support/random.h"
#include "support/testing.h"

#define BY_LOADS(...) verdict_conclude(&(struct judgement_tally){.contended = {__VA_ARGS__}})
#define BY_INSTANCES(...) verdict_conclude(&(struct judgement_tally){.instances = {__VA_ARGS__}})
#define assert_verdict(conclusion, expected) \
    assert_string_equal(verdict_name((conclusion).verdict), verdict_name(expected))

static void a_fifth_of_the_lesser_kind_is_mixed(void **unused)
{
    (void)unused;
    assert_verdict(BY_LOADS([JUDGED_FALSE] = 80, [JUDGED_TRUE] = 20), VERDICT_MIXED);
    assert_verdict(BY_LOADS([JUDGED_FALSE] = 81, [JUDGED_TRUE] = 20), VERDICT_FALSE_SHARING);
    assert_verdict(BY_LOADS([JUDGED_FALSE] = 20, [JUDGED_TRUE] = 80), VERDICT_MIXED);
    assert_verdict(BY_LOADS([JUDGED_FALSE] = 20, [JUDGED_TRUE] = 81), VERDICT_TRUE_SHARING);
    assert_verdict(BY_LOADS([JUDGED_FALSE] = 60, [JUDGED_MIXED] = 40), VERDICT_MIXED);
    assert_verdict(BY_LOADS([JUDGED_FALSE] = 61, [JUDGED_MIXED] = 40), VERDICT_FALSE_SHARING);
}

static void firm_instances_must_be_representative(void **unused)
{
    (void)unused;
    assert_verdict(BY_LOADS([JUDGED_FALSE] = 10, [JUDGED_TOO_FEW] = 90), VERDICT_FALSE_SHARING);
    assert_verdict(BY_LOADS([JUDGED_FALSE] = 10, [JUDGED_TOO_FEW] = 91), VERDICT_UNCLEAR);
    assert_verdict(BY_LOADS([JUDGED_TRUE] = 10, [JUDGED_SINGLE_THREAD] = 50), VERDICT_TRUE_SHARING);
    assert_verdict(BY_LOADS([JUDGED_TRUE] = 10, [JUDGED_SINGLE_THREAD] = 51),
                   VERDICT_SINGLE_THREAD);
    assert_false(BY_LOADS([JUDGED_FALSE] = 1).pooled);
}

static void eight_hints_are_pooled(void **unused)
{
    (void)unused;
    assert_verdict(BY_INSTANCES([JUDGED_HINTS_FALSE] = 8), VERDICT_FALSE_SHARING);
    assert_verdict(BY_INSTANCES([JUDGED_HINTS_FALSE] = 7), VERDICT_UNCLEAR);
    assert_verdict(BY_INSTANCES([JUDGED_HINTS_TRUE] = 8), VERDICT_TRUE_SHARING);
    assert_verdict(BY_INSTANCES([JUDGED_HINTS_TRUE] = 7), VERDICT_UNCLEAR);
    assert_true(BY_INSTANCES([JUDGED_HINTS_FALSE] = 7, [JUDGED_FALSE] = 1).pooled);
}

static void pooled_hints_need_a_majority(void **unused)
{
    (void)unused;
    assert_verdict(BY_INSTANCES([JUDGED_HINTS_FALSE] = 20, [JUDGED_HINTS_TRUE] = 1),
                   VERDICT_FALSE_SHARING);
    assert_verdict(BY_INSTANCES([JUDGED_HINTS_FALSE] = 19, [JUDGED_HINTS_TRUE] = 1),
                   VERDICT_UNCLEAR);
    assert_verdict(BY_INSTANCES([JUDGED_HINTS_FALSE] = 5, [JUDGED_HINTS_TRUE] = 10),
                   VERDICT_TRUE_SHARING);
    assert_verdict(BY_INSTANCES([JUDGED_HINTS_FALSE] = 5, [JUDGED_HINTS_TRUE] = 9),
                   VERDICT_UNCLEAR);
    assert_verdict(BY_INSTANCES([JUDGED_HINTS_TRUE] = 9, [JUDGED_SINGLE_THREAD] = 8),
                   VERDICT_TRUE_SHARING);
    assert_verdict(BY_INSTANCES([JUDGED_HINTS_TRUE] = 9, [JUDGED_SINGLE_THREAD] = 9),
                   VERDICT_UNCLEAR);
}

static void a_single_thread_needs_a_tenth_and_most_of_the_judged(void **unused)
{
    (void)unused;
    assert_verdict(BY_LOADS([JUDGED_SINGLE_THREAD] = 10, [JUDGED_TOO_FEW] = 90),
                   VERDICT_SINGLE_THREAD);
    assert_verdict(BY_LOADS([JUDGED_SINGLE_THREAD] = 10, [JUDGED_TOO_FEW] = 91), VERDICT_UNCLEAR);
    assert_verdict(BY_LOADS([JUDGED_SINGLE_THREAD] = 10, [JUDGED_NO_WRITER] = 9),
                   VERDICT_SINGLE_THREAD);
    assert_verdict(BY_LOADS([JUDGED_SINGLE_THREAD] = 10, [JUDGED_NO_WRITER] = 10), VERDICT_UNCLEAR);
}

static void unclear_gives_the_commonest_reason(void **unused)
{
    (void)unused;
    assert_int_equal(BY_LOADS([JUDGED_NO_WRITER] = 3, [JUDGED_HINTS_TRUE] = 2).because,
                     JUDGED_NO_WRITER);
    assert_int_equal(BY_LOADS([JUDGED_NO_WRITER] = 2, [JUDGED_HINTS_TRUE] = 2).because,
                     JUDGED_TOO_FEW);
    assert_int_equal(BY_LOADS([JUDGED_NO_WRITER] = 2, [JUDGED_READ_ONLY] = 2).because,
                     JUDGED_READ_ONLY);
    assert_int_equal(BY_LOADS([JUDGED_NO_WRITER] = 3, [JUDGED_READ_ONLY] = 2).because,
                     JUDGED_NO_WRITER);
}

/* Up to where the products in the rules would overflow 64 bits. */
static void only_the_proportions_of_loads_matter(void **unused)
{
    bool seen[VERDICT_COUNT] = {false};

    (void)unused;
    for (uint64_t seed = 0; seed < 2000; seed++) {
        struct judgement_tally tally = {0};
        uint64_t state = seed;

        for (size_t i = 0; i < JUDGEMENT_COUNT; i++) {
            tally.instances[i] = random_below(&state, 2) ? random_below(&state, 12) : 0;
            tally.contended[i] = tally.instances[i] * (1 + random_below(&state, 20));
        }
        struct conclusion expected = verdict_conclude(&tally);
        for (size_t i = 0; i < JUDGEMENT_COUNT; i++) {
            tally.contended[i] <<= 56;
        }
        assert_verdict(verdict_conclude(&tally), expected.verdict);
        seen[expected.verdict] = true;
    }
    for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++) {
        assert_true(seen[verdict]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fifth_of_the_lesser_kind_is_mixed),
        cmocka_unit_test(firm_instances_must_be_representative),
        cmocka_unit_test(eight_hints_are_pooled),
        cmocka_unit_test(pooled_hints_need_a_majority),
        cmocka_unit_test(a_single_thread_needs_a_tenth_and_most_of_the_judged),
        cmocka_unit_test(unclear_gives_the_commonest_reason),
        cmocka_unit_test(only_the_proportions_of_loads_matter),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
