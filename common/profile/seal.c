/* The digest that tells two profiles of one recording apart. docs/profile-format.md defines it. */
#include <endian.h>
#include <string.h>
#include <xxhash.h>

#include "common/profile/codec.h"
#include "common/profile/schema.h"
#include "common/util/array.h"

struct digester {
    XXH128_hash_t digest;
    XXH3_state_t *part;
    string_id *string_numbers; /* what each id would be without the annotations; 0: not there */
};

static void digester_release(struct digester *digester)
{
    (void)XXH3_freeState(digester->part);
    free(digester->string_numbers);
}

static void add_hash(struct digester *digester, XXH128_hash_t hash)
{
    const uint64_t words[] = {htole64(digester->digest.low64), htole64(digester->digest.high64),
                              htole64(hash.low64), htole64(hash.high64)};

    digester->digest = XXH3_128bits(words, sizeof(words));
}

static void add_pair(struct digester *digester, uint64_t first, uint64_t second)
{
    const uint64_t words[] = {htole64(first), htole64(second)};

    add_hash(digester, XXH3_128bits(words, sizeof(words)));
}

/* Row by row, the cells of the columns whose words are given. */
static void add_cells(struct digester *digester, const struct schema *schema,
                      const struct row_set *rows, const size_t *words, size_t count)
{
    bool is_string[WIDEST_ROW_WORDS] = {false};
    uint64_t cells[32 * WIDEST_ROW_WORDS];
    size_t filled = 0;

    for (size_t i = 0; i < schema->column_count; i++) {
        is_string[schema->columns[i].word] = schema->columns[i].kind == COLUMN_STRING;
    }
    (void)XXH3_128bits_reset(digester->part);
    for (size_t i = 0; i < rows->count; i++) {
        const uint64_t *row = row_set_at(rows, i);

        for (size_t j = 0; j < count; j++) {
            uint64_t cell = row[words[j]];

            cells[filled++] = htole64(is_string[words[j]] ? digester->string_numbers[cell] : cell);
        }
        if (filled + count > LENGTH_OF(cells) || i + 1 == rows->count) {
            (void)XXH3_128bits_update(digester->part, cells, filled * sizeof(uint64_t));
            filled = 0;
        }
    }
    add_hash(digester, XXH3_128bits_digest(digester->part));
}

/* Whose a row is, and what is kept for naming it later, are annotations. */
static bool is_digested(const struct column *column)
{
    return column->dimension != DIMENSION_SERVICE && !column->is_for_naming;
}

static bool is_digested_word(const struct schema *schema, size_t word)
{
    for (size_t i = 0; i < schema->column_count; i++) {
        if (schema->columns[i].word == word) {
            return is_digested(&schema->columns[i]);
        }
    }
    return true;
}

/*
 * What came after format 1 counts only where it is not zero, so that growth alone is no conflict.
 */
static void add_table(struct digester *digester, const struct row_set *rows, enum table_id table)
{
    const struct schema *schema = schema_of(table);
    struct column_map map;

    schema_map_columns(schema, &map);
    size_t in_format_1 = schema->since_format ? 0 : map.original_count;
    if (in_format_1) {
        add_cells(digester, schema, rows, map.word_of, in_format_1);
    }
    for (size_t index = in_format_1; index < map.count; index++) {
        const struct column later = {.word = map.word_of[index], .word_count = 1};

        if (is_digested_word(schema, later.word) && column_greatest(&later, rows)) {
            add_pair(digester, table, index);
            add_cells(digester, schema, rows, &map.word_of[index], 1);
        }
    }
}

static void mark_strings(const struct row_set *rows, const struct schema *schema, string_id *marks)
{
    for (size_t i = 0; i < schema->column_count; i++) {
        const struct column *column = &schema->columns[i];
        bool counts = column->kind == COLUMN_STRING && is_digested(column);

        for (size_t j = 0; counts && j < rows->count; j++) {
            marks[((const uint64_t *)row_set_at(rows, j))[column->word]] = 1;
        }
    }
}

static bool add_strings(struct digester *digester, const struct profile *profile)
{
    size_t count = string_pool_count(&profile->strings);
    string_id *numbers = array_new(count + 1, sizeof(*numbers));
    string_id last = 0;

    if (!numbers) {
        return false;
    }
    digester->string_numbers = numbers;
    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        if (!schema_of(table)->is_annotation) {
            mark_strings(&profile->tables[table], schema_of(table), numbers);
        }
    }
    numbers[0] = 0;
    for (string_id id = 1; id <= count; id++) {
        const char *text = profile_text(profile, id);

        if (numbers[id]) {
            numbers[id] = ++last;
            add_hash(digester, XXH3_128bits(text, strlen(text)));
        }
    }
    return true;
}

/* Changes the recording's row meanwhile. */
static bool compute_digest(struct profile *profile, XXH128_hash_t *digest)
{
    CLEANUP(digester_release) struct digester digester = {.part = XXH3_createState()};
    struct recording_row *recording = row_set_at(&profile->tables[TABLE_RECORDINGS], 0);
    const struct recording_row whole = *recording;
    struct profile_needs format_1 = schema_known_in(1);

    add_pair(&digester, profile->has.tables & format_1.tables,
             profile->has.dimensions & format_1.dimensions);
    if (!digester.part || !add_strings(&digester, profile)) {
        return false;
    }
    recording->digest_high = 0;
    recording->digest_low = 0;
    /* It follows from the recording, as the id does, and an older hitmap's profile lacks it. */
    recording->first_sample_hash = 0;
    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        if (!schema_of(table)->is_annotation) {
            add_table(&digester, &profile->tables[table], table);
        }
    }
    *recording = whole;
    *digest = digester.digest;
    return true;
}

bool profile_seal(struct profile *profile, struct error *error)
{
    AUTO_PROFILE struct profile *summed = NULL;
    XXH128_hash_t digest;

    if (profile_count(profile, TABLE_RECORDINGS) != 1) {
        return failure(error, "only a profile of one recording can be sealed");
    }
    if (!profile->finished && !profile_finish(profile, error)) {
        return false;
    }
    /* With no hists it lacks nothing, and must not make a merge drop what the others kept. */
    if (profile_count(profile, TABLE_HISTS) == 0) {
        profile->has.dimensions |= DIMENSION_ALL & ~(uint64_t)DIMENSION_SERVICE;
    }
    /* Rows that differ only in what is not digested are added up. */
    struct profile_needs digested = {profile->has.tables & ~NAMING_TABLES,
                                     profile->has.dimensions & ~(uint64_t)DIMENSION_SERVICE};
    if ((profile_count(profile, TABLE_SERVICES) > 1 ||
         schema_has_rows_parted_for_naming(profile)) &&
        !profile_reduce(profile, digested, PROFILE_FORMAT, &summed, error)) {
        return false;
    }
    if (!compute_digest(summed ? summed : profile, &digest)) {
        return failure_memory(error);
    }
    struct recording_row *recording = row_set_at(&profile->tables[TABLE_RECORDINGS], 0);
    recording->digest_high = digest.high64;
    recording->digest_low = digest.low64;
    return true;
}
