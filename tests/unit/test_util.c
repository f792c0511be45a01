/* The cursor, text and times. */
#include "common/util/cursor.h"
#include "common/util/text.h"
#include "common/util/timestamp.h"
#include "support/testing.h"

#define NEW_YEAR_NS (UINT64_C(1767225600) * NS_PER_SECOND)
#define HOUR_NS (3600 * NS_PER_SECOND)

static void a_cursor_never_leaves_its_bytes(void **unused)
{
    const uint8_t bytes[] = {1, 2, 3, 4, 5, 6};
    struct cursor cursor = cursor_over(bytes, sizeof(bytes));

    (void)unused;
    assert_int_equal(cursor_u16(&cursor), 0x0201);
    cursor.big_endian = true;
    struct cursor slice = cursor_slice(&cursor, 2);
    assert_int_equal(cursor_u32(&slice), 0);
    assert_true(slice.overrun);
    assert_int_equal(cursor_u16(&slice), 0x0304);
    assert_false(cursor.overrun);
    assert_null(cursor_items(&cursor, UINT64_C(1) << 63, 2));
    assert_true(cursor.overrun);
    assert_int_equal(cursor_left(&cursor), 2);
}

static void only_printable_text_passes(void **unused)
{
    static const char *const cases[][2] = {
        {"caf\xc3\xa9", "caf\xc3\xa9"},   {"\x1b[2J\n", "\\x1b[2J\\x0a"},
        {"\xc2\x9b", "\\xc2\\x9b"},       {"\xe2\x80\xae", "\\xe2\\x80\\xae"},
        {"\xc0\xaf", "\\xc0\\xaf"},       {"\xed\xa0\x80", "\\xed\\xa0\\x80"},
        {"cut\xe2\x82", "cut\\xe2\\x82"}, {"\xff", "\\xff"},
    };

    (void)unused;
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        struct buffer out = {0};

        text_append_printable(&out, cases[i][0]);
        assert_string_equal(buffer_text(&out), cases[i][1]);
        buffer_release(&out);
    }
}

static void times_are_read_in_every_form(void **unused)
{
    static const struct {
        const char *text;
        uint64_t time_ns;
    } cases[] = {
        {"2026-01-01", NEW_YEAR_NS},
        {"2026-01-01 02:00", NEW_YEAR_NS + 2 * HOUR_NS},
        {"2026-01-01T02:00:00.5Z", NEW_YEAR_NS + 2 * HOUR_NS + NS_PER_SECOND / 2},
        {"2026-01-01T02:00:00+03:00", NEW_YEAR_NS - HOUR_NS},
        {"1767225600", NEW_YEAR_NS},
        {"@1767225600", NEW_YEAR_NS},
        {"@20260131", 20260131 * NS_PER_SECOND},
        {"2147483647", 2147483647 * NS_PER_SECOND},
        {"1701010100", 1701010100 * NS_PER_SECOND},
        {"today", NEW_YEAR_NS},
        {"yesterday", NEW_YEAR_NS - NS_PER_DAY},
        {"90m", NEW_YEAR_NS + 7 * HOUR_NS / 2},
    };
    static const char *const wrong[] = {
        "",   "2026-02-30",       "2026-01-01T", "01/02/2026",
        "-5", "1767225600000000", "1969-12-31",  "5 h",
    };
    uint64_t time_ns;

    (void)unused;
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        assert_succeeds(
            timestamp_parse(cases[i].text, NEW_YEAR_NS + 5 * HOUR_NS, &time_ns, &error));
        assert_int_equal(time_ns, cases[i].time_ns);
    }
    for (size_t i = 0; i < LENGTH_OF(wrong); i++) {
        assert_fails_with(timestamp_parse(wrong[i], NEW_YEAR_NS, &time_ns, &error), "time");
    }
    assert_string_equal(timestamp_format(NEW_YEAR_NS + HOUR_NS).text, "2026-01-01T01:00:00Z");
}

static void a_doubtful_time_is_refused_with_its_spelling(void **unused)
{
    static const struct {
        const char *text;
        const char *advice;
    } cases[] = {
        {"20261225", "write 2026-12-25 or @20261225"},
        {"2026122508", "write 2026-12-25T08:00:00Z"},
        {"202612250830", "write 2026-12-25T08:30:00Z"},
        {"20261225083059", "write 2026-12-25T08:30:59Z"},
        {"25122026", "2026-01-31"},
        {"2026", "2026-01-31"},
        {"30", "30h or 30d"},
        {"1.5", "36h"},
        {"1e9", "36h"},
        {"1767225600.5", "whole Unix seconds"},
    };
    uint64_t time_ns;

    (void)unused;
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        assert_fails_with(timestamp_parse(cases[i].text, NEW_YEAR_NS, &time_ns, &error),
                          cases[i].advice);
    }
}

static void counts_and_durations_are_worded(void **unused)
{
    (void)unused;
    assert_string_equal(text_grouped(999).text, "999");
    assert_string_equal(text_grouped(9120).text, "9,120");
    assert_string_equal(text_grouped(UINT64_MAX).text, "18,446,744,073,709,551,615");
    assert_string_equal(timestamp_format_duration(NS_PER_SECOND / 4, DURATION_PRECISE).text,
                        "0.25 s");
    assert_string_equal(timestamp_format_duration(HOUR_NS, DURATION_PRECISE).text, "3600 s");
    assert_string_equal(timestamp_format_duration(2 * HOUR_NS, DURATION_PRECISE).text, "2.0 h");
    assert_string_equal(timestamp_format_duration(0, DURATION_ROUGH).text, "0s");
    assert_string_equal(timestamp_format_duration(47 * HOUR_NS, DURATION_ROUGH).text, "47h");
    assert_string_equal(timestamp_format_duration(48 * HOUR_NS, DURATION_ROUGH).text, "2d");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cursor_never_leaves_its_bytes),
        cmocka_unit_test(only_printable_text_passes),
        cmocka_unit_test(times_are_read_in_every_form),
        cmocka_unit_test(a_doubtful_time_is_refused_with_its_spelling),
        cmocka_unit_test(counts_and_durations_are_worded),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
