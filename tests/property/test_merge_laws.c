/* Merging is associative and commutative, has an identity, and loses no count. */
#include "common/profile/completeness.h"
#include "common/profile/schema.h"
#include "common/util/text.h"
#include "support/random.h"
#include "support/random_profile.h"
#include "support/testing.h"

enum {
    SEEDS = 40,
    PARTS = 6
};

static const struct profile_needs everything = {ALL_TABLES, DIMENSION_ALL};

static struct profile *merged(struct profile *const *parts, size_t count)
{
    struct profile *sum = profile_new(everything);

    require(sum);
    for (size_t i = 0; i < count; i++) {
        assert_succeeds(profile_merge(sum, parts[i], &error));
    }
    assert_succeeds(profile_finish(sum, &error));
    return sum;
}

static void keep_only(uint64_t tables, struct profile **profile)
{
    AUTO_PROFILE struct profile *whole = *profile;

    assert_succeeds(profile_reduce(whole, (struct profile_needs){tables, DIMENSION_ALL},
                                   PROFILE_FORMAT, profile, &error));
}

/* Merges as a random tree, storing and reloading each inner node. */
static struct profile *merged_as_tree(uint64_t *state, struct profile *const *parts, size_t count)
{
    if (count == 1) {
        return merged(parts, 1);
    }
    size_t split = 1 + random_below(state, count - 1);
    struct profile *halves[] = {merged_as_tree(state, parts, split),
                                merged_as_tree(state, parts + split, count - split)};
    struct profile *sum = merged(halves, 2);
    struct profile *reloaded;
    struct buffer bytes = {0};

    encode_or_stop(sum, &bytes);
    assert_succeeds(
        profile_decode(bytes.bytes, bytes.size, everything, UINT64_MAX, &reloaded, &error));
    buffer_release(&bytes);
    profile_free(halves[0]);
    profile_free(halves[1]);
    profile_free(sum);
    return reloaded;
}

static void make_parts(uint64_t *state, struct profile **parts)
{
    for (size_t i = 0; i < PARTS; i++) {
        uint64_t dropped = UINT64_C(1) << random_below(state, 16);

        parts[i] = random_profile(state, DIMENSION_ALL & ~dropped);
    }
}

static void free_parts(struct profile **parts)
{
    for (size_t i = 0; i < PARTS; i++) {
        profile_free(parts[i]);
    }
}

static void any_order_and_grouping_gives_the_same_bytes(void **unused)
{
    (void)unused;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        uint64_t state = seed;
        struct profile *parts[PARTS];

        make_parts(&state, parts);
        /* With few tables, more of the dictionaries' rows are dropped on the way. */
        uint64_t tables = seed % 2 ? ALL_TABLES : random_next(&state) & ALL_TABLES;
        tables &= seed % 4 ? ALL_TABLES : TABLE_BIT(TABLE_INSTANCES);
        /* Some parts lack tables that the others have. */
        for (size_t i = 0; i < PARTS; i++) {
            keep_only(seed % 3 || i % 2 ? tables : tables & random_next(&state), &parts[i]);
        }
        struct profile *flat = merged(parts, PARTS);
        for (size_t i = PARTS - 1; i > 0; i--) {
            size_t other = random_below(&state, i + 1);
            struct profile *moved = parts[i];

            parts[i] = parts[other];
            parts[other] = moved;
        }
        struct profile *tree = merged_as_tree(&state, parts, PARTS);
        assert_same_profile(flat, tree);
        profile_free(flat);
        profile_free(tree);
        free_parts(parts);
    }
}

static void the_empty_profile_is_the_identity(void **unused)
{
    uint64_t state = 1;
    struct profile *one = random_profile(&state, DIMENSION_CPU | DIMENSION_STACK);
    struct profile *empty = profile_new((struct profile_needs){0});
    struct profile *sum = merged((struct profile *[]){empty, one, empty}, 3);

    (void)unused;
    assert_same_profile(one, sum);
    profile_free(one);
    profile_free(empty);
    profile_free(sum);
}

static uint128 total_cost(const struct profile *profile)
{
    const struct line_host_row *rows = profile_rows(profile, TABLE_LINE_HOSTS);
    uint128 total = 0;

    for (size_t i = 0; i < profile_count(profile, TABLE_LINE_HOSTS); i++) {
        total += wide_value(rows[i].cost);
    }
    return total;
}

static void wide_sums_carry_past_64_bits(void **unused)
{
    uint64_t state = 7;
    struct profile *parts[PARTS];
    uint128 expected = 0;

    (void)unused;
    make_parts(&state, parts);
    for (size_t i = 0; i < PARTS; i++) {
        struct row_set *rows = &parts[i]->tables[TABLE_LINE_HOSTS];

        for (size_t j = 0; j < rows->count; j++) {
            ((struct line_host_row *)row_set_at(rows, j))->cost =
                (struct wide_sum){UINT64_MAX - j, 1};
        }
        expected += total_cost(parts[i]);
    }
    struct profile *sum = merged(parts, PARTS);
    assert_true(total_cost(sum) == expected);
    profile_free(sum);
    free_parts(parts);
}

static void a_merge_keeps_few_instances_and_the_shared_dimensions(void **unused)
{
    uint64_t state = 3;
    struct profile *parts[PARTS];
    uint64_t shared = DIMENSION_ALL;
    size_t before = 0;

    (void)unused;
    make_parts(&state, parts);
    for (size_t i = 0; i < PARTS; i++) {
        shared &= parts[i]->has.dimensions;
        before += profile_count(parts[i], TABLE_INSTANCES);
    }
    struct profile *sum = merged(parts, PARTS);
    size_t kept = profile_count(sum, TABLE_LINES) * KEPT_INSTANCES_PER_LINE;
    assert_int_equal(sum->has.dimensions, shared);
    assert_true(before > kept);
    assert_int_equal(profile_count(sum, TABLE_INSTANCES), kept);
    profile_free(sum);
    free_parts(parts);
}

static void a_part_that_lacks_a_table_does_not_take_it_from_the_others(void **unused)
{
    (void)unused;
    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        CLEANUP(gaps_release) struct gaps lines = {0};
        uint64_t state = table;
        struct profile *parts[PARTS];

        make_parts(&state, parts);
        for (size_t i = 0; i < PARTS; i++) {
            ((struct recording_row *)row_set_at(&parts[i]->tables[TABLE_RECORDINGS], 0))
                ->older_format = 0;
        }
        keep_only(0, &parts[table % PARTS]);
        struct profile *sum = merged(parts, PARTS);
        /* The members speak for the annotations, which go missing only with them. */
        bool is_named = !profile_has(parts[table % PARTS], table) &&
                        !schema_of(table)->is_dictionary && !schema_of(table)->is_annotation;
        size_t name_length = strlen(schema_of(table)->name);
        size_t mentions = 0;

        assert_true(profile_has(sum, table) && profile_count(sum, table) > 0);
        assert_succeeds(completeness_describe(sum, INCOMPLETE_BY_OMISSION, &lines, &error));
        for (size_t i = 0; i < lines.lines.count; i++) {
            const char *line = lines.lines.items[i];

            mentions += text_starts_with(line, schema_of(table)->name) &&
                        text_starts_with(line + name_length, ": from 5 of 6 recordings");
        }
        assert_int_equal(mentions, is_named);
        assert_int_equal(completeness_is_whole(sum, TABLE_BIT(table)),
                         profile_has(parts[table % PARTS], table));
        profile_free(sum);
        free_parts(parts);
    }
}

static void a_recording_is_never_added_twice(void **unused)
{
    uint64_t state = 5;
    struct profile *one = random_profile(&state, 0);
    struct profile *sum = merged(&one, 1);

    (void)unused;
    assert_fails_with(profile_merge(sum, one, &error), "would count twice");
    assert_same_profile(one, sum);
    profile_free(one);
    profile_free(sum);
}

static void strings_are_ordered_however_far_they_agree(void **unused)
{
    AUTO_PROFILE struct profile *profile = profile_new((struct profile_needs){ALL_TABLES, 0});
    uint64_t state = 1;

    (void)unused;
    assert_non_null(profile);
    for (uint64_t i = 1; i <= 3000; i++) {
        struct recording_row row = {.id_low = i};
        char text[128] = "";
        size_t alike = random_below(&state, 100);

        memset(text, 'a', alike);
        for (size_t more = random_below(&state, 4); more > 0; more--) {
            text[alike++] = "\1ab\xff"[random_below(&state, 4)];
        }
        assert_succeeds(profile_add_text(profile, text, &row.host, &error));
        assert_succeeds(profile_add_row(profile, TABLE_RECORDINGS, &row, NULL, &error));
    }
    size_t count = string_pool_count(&profile->strings);

    assert_succeeds(profile_finish(profile, &error));
    assert_int_equal(string_pool_count(&profile->strings), count);
    for (string_id id = 0; id < count; id++) {
        assert_true(strcmp(profile_text(profile, id), profile_text(profile, id + 1)) < 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_order_and_grouping_gives_the_same_bytes),
        cmocka_unit_test(the_empty_profile_is_the_identity),
        cmocka_unit_test(wide_sums_carry_past_64_bits),
        cmocka_unit_test(a_merge_keeps_few_instances_and_the_shared_dimensions),
        cmocka_unit_test(strings_are_ordered_however_far_they_agree),
        cmocka_unit_test(a_recording_is_never_added_twice),
        cmocka_unit_test(a_part_that_lacks_a_table_does_not_take_it_from_the_others),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
