/* Lists such as "0-3,8". */
#include "common/util/buffer.h"
#include "common/util/number_ranges.h"
#include "support/random.h"
#include "support/testing.h"

static void a_list_admits_its_numbers_and_no_others(void **unused)
{
    (void)unused;
    for (uint64_t seed = 0; seed < 200; seed++) {
        CLEANUP(buffer_release) struct buffer text = {0};
        AUTO_ARRAY number_ranges ranges = {0};
        bool listed[64] = {false};
        uint64_t state = seed;

        for (uint64_t left = 1 + random_below(&state, 5); left > 0; left--) {
            int first = (int)random_below(&state, 60);
            int last = first + (int)random_below(&state, 4);

            buffer_printf(&text, "%s%d", text.size ? "," : "", first - 8);
            if (last > first) {
                buffer_printf(&text, "-%d", last - 8);
            }
            memset(listed + first, true, (size_t)last - (size_t)first + 1);
        }
        assert_succeeds(number_ranges_parse("--pid", buffer_text(&text), -8, &ranges, &error));
        for (int i = 0; i < 64; i++) {
            assert_int_equal(number_ranges_admit(&ranges, i - 8), listed[i]);
        }
    }
}

static void no_list_admits_everything(void **unused)
{
    number_ranges ranges = {0};

    (void)unused;
    assert_succeeds(number_ranges_parse("--cpu", NULL, 0, &ranges, &error));
    assert_true(number_ranges_admit(&ranges, INT64_MIN));
    assert_true(number_ranges_admit(&ranges, INT64_MAX));
}

static void a_wrong_list_names_its_option(void **unused)
{
    static const char *const wrong[] = {
        "", ",", "1,,2", "3-1", "1-", "1-2-3", "1 2", "x", "1x", "+1", "-2", "9223372036854775808",
    };

    (void)unused;
    for (size_t i = 0; i < LENGTH_OF(wrong); i++) {
        AUTO_ARRAY number_ranges ranges = {0};

        assert_fails_with(number_ranges_parse("--tid", wrong[i], -1, &ranges, &error), "--tid");
    }
}

static void reading_stops_at_the_end_of_the_bytes(void **unused)
{
    struct cursor list = cursor_over("0-3,89", 5);
    struct number_range range;

    (void)unused;
    assert_true(number_ranges_next(&list, 0, &range));
    assert_int_equal(range.last, 3);
    assert_true(number_ranges_next(&list, 0, &range));
    assert_int_equal(range.first, 8);
    assert_false(number_ranges_next(&list, 0, &range));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_list_admits_its_numbers_and_no_others),
        cmocka_unit_test(no_list_admits_everything),
        cmocka_unit_test(a_wrong_list_names_its_option),
        cmocka_unit_test(reading_stops_at_the_end_of_the_bytes),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
