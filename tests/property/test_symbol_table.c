/* Lookups in a table of nested and overlapping symbols agree with a search of every symbol. */
#include "collector/symbols/demangle.h"
#include "collector/symbols/symbol_table.h"
#include "common/util/buffer.h"
#include "support/random.h"
#include "support/testing.h"

enum {
    ROUND_COUNT = 300,
    ADDRESS_LIMIT = 200,
};

static struct symbol_table random_table(uint64_t *seed, bool is_data)
{
    static const char *const names[] = {"a", "b", "_c"};
    AUTO_ARRAY symbol_candidates candidates = {0};
    struct symbol_table table = {0};

    for (uint64_t left = random_below(seed, 30); left > 0; left--) {
        struct symbol_candidate candidate = {.symbol.is_data = is_data, .limit = UINT64_MAX};

        candidate.symbol.start = random_below(seed, ADDRESS_LIMIT / 2);
        candidate.symbol.end = candidate.symbol.start + random_below(seed, 1 + left * 2);
        candidate.symbol.raw_name = names[random_below(seed, LENGTH_OF(names))];
        require(ARRAY_PUSH(&candidates, candidate));
    }
    assert_succeeds(symbol_candidates_settle(&candidates, ALIAS_BEST_RAW_NAME, &error));
    assert_succeeds(symbol_table_finish(&table, &candidates, &error));
    return table;
}

static const struct symbol *search_all(const struct symbol_table *table, uint64_t address)
{
    const struct symbol *last = NULL;

    for (size_t i = 0; i < table->count; i++) {
        const struct symbol *symbol = &table->symbols[i];

        if (symbol->start <= address && address < symbol->end) {
            last = symbol;
        }
    }
    return last;
}

static void check_address(const struct symbol_table *table, uint64_t address)
{
    struct symbol_span span = symbol_table_span(table, address);
    size_t count;
    const struct symbol *first = symbol_table_range(table, address, address + 8, &count);

    assert_true(span.from <= address && address < span.until);
    for (uint64_t other = span.from; other < min_u64(span.until, ADDRESS_LIMIT); other++) {
        assert_ptr_equal(search_all(table, other), span.symbol);
    }
    for (size_t i = 0; i < table->count; i++) {
        const struct symbol *symbol = &table->symbols[i];
        bool overlaps = symbol->start < address + 8 && address < symbol->end;
        bool is_listed = count > 0 && symbol >= first && symbol < first + count;

        assert_true(is_listed == overlaps || (overlaps && !symbol->is_data));
    }
}

static void lookups_agree_with_a_full_search(void **state)
{
    (void)state;
    for (uint64_t round = 0; round < ROUND_COUNT; round++) {
        uint64_t seed = round;
        struct symbol_table table = random_table(&seed, round % 2);

        for (uint64_t address = 0; address < ADDRESS_LIMIT; address++) {
            check_address(&table, address);
        }
        symbol_table_release(&table);
    }
}

static void a_name_that_expands_without_bound_is_left_alone(void **state)
{
    static const char digits[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    CLEANUP(buffer_release) struct buffer name = {0};

    (void)state;
    /* Each parameter is a pair of the one before. */
    buffer_append_text(&name, "_Z1f1pIiiE");
    for (size_t i = 0; digits[i]; i++) {
        buffer_printf(&name, "S_IS%c_S%c_E", digits[i], digits[i]);
        if (i == 0) {
            CLEANUP(buffer_release) struct buffer small = {0};

            require(demangle(buffer_text(&name), &small));
            assert_string_equal(buffer_text(&small),
                                "f(p<int, int>, p<p<int, int>, p<int, int> >)");
        }
    }
    CLEANUP(buffer_release) struct buffer large = {0};
    assert_false(demangle(buffer_text(&name), &large));
    assert_false(large.failed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lookups_agree_with_a_full_search),
        cmocka_unit_test(a_name_that_expands_without_bound_is_left_alone),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
