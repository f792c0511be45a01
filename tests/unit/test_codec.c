/* A profile comes back from its file unchanged, and a damaged file is refused. */
#include "common/profile/schema.h"
#include "support/random_profile.h"
#include "support/testing.h"

static const struct profile_needs everything = {ALL_TABLES, DIMENSION_ALL};

struct fixture {
    struct profile *profile;
    struct buffer bytes;
};

static int set_up(void **state)
{
    struct fixture *fixture = calloc(1, sizeof(*fixture));
    uint64_t seed = 11;

    require(fixture);
    fixture->profile = random_profile(&seed, DIMENSION_ALL);
    encode_or_stop(fixture->profile, &fixture->bytes);
    *state = fixture;
    return 0;
}

static int tear_down(void **state)
{
    struct fixture *fixture = *state;

    profile_free(fixture->profile);
    buffer_release(&fixture->bytes);
    free(fixture);
    return 0;
}

static bool decodes(const struct buffer *bytes, size_t size, uint64_t limit, struct error *error)
{
    struct profile *profile = NULL;
    bool decoded = profile_decode(bytes->bytes, size, everything, limit, &profile, error);

    profile_free(profile);
    return decoded;
}

static void assert_round_trip(const struct profile *profile)
{
    struct buffer bytes = {0};
    struct profile *copy;

    assert_succeeds(profile_encode(profile, COMPRESS_WELL, &bytes, &error));
    assert_succeeds(profile_decode(bytes.bytes, bytes.size, everything, UINT64_MAX, &copy, &error));
    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        size_t count = profile_count(profile, table);

        assert_int_equal(profile_count(copy, table), count);
        assert_memory_equal(profile_rows(copy, table), profile_rows(profile, table),
                            count * schema_of(table)->row_words * sizeof(uint64_t));
    }
    assert_same_profile(profile, copy);
    profile_free(copy);
    buffer_release(&bytes);
}

static void every_word_comes_back(void **state)
{
    assert_round_trip(((struct fixture *)*state)->profile);
}

static void a_table_spans_several_chunks(void **state)
{
    struct profile *profile = ((struct fixture *)*state)->profile;

    for (uint64_t i = 0; i < 70000; i++) {
        struct tally_row row = {.recording = 1, .number = 100 + i, .count = i % 97 ? 0 : ~i};

        assert_succeeds(profile_add_row(profile, TABLE_TALLIES, &row, NULL, &error));
    }
    assert_succeeds(profile_finish(profile, &error));
    assert_round_trip(profile);
}

static void only_what_is_needed_is_decoded(void **state)
{
    const struct fixture *fixture = *state;
    struct profile_needs needs = {TABLE_BIT(TABLE_HISTS), DIMENSION_CPU};
    struct profile *narrow;

    assert_succeeds(profile_decode(fixture->bytes.bytes, fixture->bytes.size, needs, UINT64_MAX,
                                   &narrow, &error));
    assert_int_equal(narrow->has.dimensions, DIMENSION_CPU);
    assert_int_equal(profile_count(narrow, TABLE_LINES), 0);
    assert_false(profile_has(narrow, TABLE_LINES));
    require(profile_count(narrow, TABLE_HISTS) > 0);
    for (row_id id = 1; id <= profile_count(narrow, TABLE_HISTS); id++) {
        const struct hist_row *hist = profile_row(narrow, TABLE_HISTS, id);

        assert_int_equal(hist->tid | hist->stack | hist->source, 0);
    }
    profile_free(narrow);
}

static void any_cut_or_flipped_byte_is_refused_with_its_offset(void **state)
{
    struct buffer *bytes = &((struct fixture *)*state)->bytes;

    for (size_t at = 0; at < bytes->size; at += at < 64 ? 1 : 211) {
        assert_fails_with(decodes(bytes, at, UINT64_MAX, &error), "offset ");
        bytes->bytes[at] ^= 1;
        assert_fails_with(decodes(bytes, bytes->size, UINT64_MAX, &error), "offset ");
        bytes->bytes[at] ^= 1;
    }
    assert_fails_with(decodes(bytes, bytes->size - 1, UINT64_MAX, &error), "cut short");
    buffer_append_text(bytes, "x");
    assert_fails_with(decodes(bytes, bytes->size, UINT64_MAX, &error), "bytes follow");
}

static void a_newer_format_and_an_oversized_profile_are_refused(void **state)
{
    struct buffer *bytes = &((struct fixture *)*state)->bytes;

    assert_fails_with(decodes(bytes, bytes->size, 4096, &error), "limit of 4096 bytes");

    struct error cause;
    bytes->bytes[PROFILE_MAGIC_BYTES] = PROFILE_FORMAT + 1;
    assert_false(decodes(bytes, bytes->size, UINT64_MAX, &cause));
    assert_int_equal(cause.kind, ERROR_TOO_NEW);
    assert_non_null(strstr(cause.message, "newer than this hitmap"));
}

/* A sender can make the checksums right, so each bounded column is checked for itself. */
static void every_reference_and_enum_is_checked(void **state)
{
    struct profile *profile = ((struct fixture *)*state)->profile;

    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        const struct schema *schema = schema_of(table);
        size_t count = profile_count(profile, table);

        for (size_t i = 0; count && i < schema->column_count; i++) {
            const struct column *column = &schema->columns[i];
            uint64_t *cell =
                (uint64_t *)row_set_at(&profile->tables[table], count - 1) + column->word;
            uint64_t good = *cell;
            struct buffer bytes = {0};

            if (column->kind != COLUMN_STRING && column->kind != COLUMN_REFERENCE &&
                !column->limit) {
                continue;
            }
            *cell = 1 << 20;
            /* Neither a summary for format 1 nor a list of its services could be made of it. */
            assert_succeeds(
                profile_encode_before_parts(profile, &(struct service_list){0}, &bytes, &error));
            assert_fails_with(decodes(&bytes, bytes.size, UINT64_MAX, &error), "out of range");
            *cell = good;
            buffer_release(&bytes);
        }
    }
}

static void latency_buckets_cover_every_weight_once(void **state)
{
    (void)state;
    assert_int_equal(latency_bucket_of(UINT64_MAX), LATENCY_BUCKET_COUNT - 1);
    for (uint64_t bucket = 0; bucket < LATENCY_BUCKET_COUNT; bucket++) {
        assert_int_equal(latency_bucket_of(latency_bucket_low(bucket)), bucket);
        assert_int_equal(latency_bucket_of(latency_bucket_high(bucket)), bucket);
    }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(every_word_comes_back),
        TEST(a_table_spans_several_chunks),
        TEST(only_what_is_needed_is_decoded),
        TEST(any_cut_or_flipped_byte_is_refused_with_its_offset),
        TEST(a_newer_format_and_an_oversized_profile_are_refused),
        TEST(every_reference_and_enum_is_checked),
        cmocka_unit_test(latency_buckets_cover_every_weight_once),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
