/* Reading the files in which a machine describes itself. */
#include <stdio.h>

#include "common/util/file.h"
#include "common/util/host_file.h"
#include "support/testing.h"

/* Of a file with no name, which lasts while `descriptor` is open. */
static struct host_path path_holding(const char *text, int *descriptor)
{
    struct host_path path;

    assert_succeeds(file_open_scratch(descriptor, &error));
    assert_true(file_write_all(*descriptor, text, strlen(text)));
    (void)snprintf(path.text, sizeof(path.text), "/proc/self/fd/%d", *descriptor);
    return path;
}

static void a_field_is_found_by_its_whole_name(void **unused)
{
    AUTO_CLOSE int descriptor = -1;
    struct host_path path =
        path_holding("first:1\nmodel name\t: model\nmodel\t\t: 143\n", &descriptor);
    struct host_file file;

    (void)unused;
    assert_true(host_file_read(path.text, &file));
    assert_int_equal(host_file_field(&file, "first")[0], '1');
    assert_string_equal(host_file_field(&file, "model"), "143\n");
    assert_string_equal(host_file_field(&file, "name"), "");
}

static void numbers_are_signed_decimal_or_hexadecimal(void **unused)
{
    static const struct {
        const char *text;
        bool is_number;
        int64_t number;
    } cases[] = {
        {"-1\n", true, -1}, {"0x00000008\n", true, 8}, {"12-15\n", true, 12},
        {"", false, 0},     {"off\n", false, 0},
    };

    (void)unused;
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        AUTO_CLOSE int descriptor = -1;
        struct host_path path = path_holding(cases[i].text, &descriptor);
        int64_t number = 0;

        assert_int_equal(host_file_read_number(path.text, &number), cases[i].is_number);
        assert_int_equal(number, cases[i].number);
    }
}

static void a_long_file_is_cut_and_an_unreadable_one_is_empty(void **unused)
{
    static const char *const unreadable[] = {"/", "/dev/null/none"};
    struct host_file file;

    (void)unused;
    for (size_t i = 0; i < LENGTH_OF(unreadable); i++) {
        assert_true(host_file_read("/dev/zero", &file));
        assert_int_equal(file.size, sizeof(file.text) - 1);
        assert_false(host_file_read(unreadable[i], &file));
        assert_int_equal(file.size, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_field_is_found_by_its_whole_name),
        cmocka_unit_test(numbers_are_signed_decimal_or_hexadecimal),
        cmocka_unit_test(a_long_file_is_cut_and_an_unreadable_one_is_empty),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
