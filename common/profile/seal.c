/* The digest that tells two profiles of one recording apart. docs/profile-format.md defines it. */
#include <endian.h>
#include <string.h>
#include <xxhash.h>

#include "common/profile/codec.h"
#include "common/profile/schema.h"

struct digester {
    XXH128_hash_t digest;
    XXH3_state_t *part;
};

static void digester_release(struct digester *digester)
{
    (void)XXH3_freeState(digester->part);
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
static void add_cells(struct digester *digester, const struct row_set *rows, const size_t *words,
                      size_t count)
{
    uint64_t cells[32 * WIDEST_ROW_WORDS];
    size_t filled = 0;

    (void)XXH3_128bits_reset(digester->part);
    for (size_t i = 0; i < rows->count; i++) {
        const uint64_t *row = row_set_at(rows, i);

        for (size_t j = 0; j < count; j++) {
            cells[filled++] = htole64(row[words[j]]);
        }
        if (filled + count > LENGTH_OF(cells) || i + 1 == rows->count) {
            (void)XXH3_128bits_update(digester->part, cells, filled * sizeof(uint64_t));
            filled = 0;
        }
    }
    add_hash(digester, XXH3_128bits_digest(digester->part));
}

/* What came after format 1 counts only where it is not zero, so that growth alone is no conflict.
 */
static void add_table(struct digester *digester, const struct row_set *rows, enum table_id table)
{
    const struct schema *schema = schema_of(table);
    struct column_map map;

    schema_map_columns(schema, &map);
    size_t in_format_1 = schema->since_format ? 0 : map.original_count;
    if (in_format_1) {
        add_cells(digester, rows, map.word_of, in_format_1);
    }
    for (size_t index = in_format_1; index < map.count; index++) {
        if (column_greatest(&(struct column){.word = map.word_of[index], .word_count = 1}, rows)) {
            add_pair(digester, table, index);
            add_cells(digester, rows, &map.word_of[index], 1);
        }
    }
}

bool profile_seal(struct profile *profile, struct error *error)
{
    CLEANUP(digester_release) struct digester digester = {.part = XXH3_createState()};
    struct profile_needs format_1 = schema_known_in(1);

    if (!digester.part) {
        return failure_memory(error);
    }
    if (profile_count(profile, TABLE_RECORDINGS) != 1) {
        return failure(error, "only a profile of one recording can be sealed");
    }
    if (!profile->finished && !profile_finish(profile, error)) {
        return false;
    }
    /* With no hists it lacks nothing, and must not make a merge drop what the others kept. */
    if (profile_count(profile, TABLE_HISTS) == 0) {
        profile->has.dimensions = DIMENSION_ALL;
    }
    struct recording_row *recording = row_set_at(&profile->tables[TABLE_RECORDINGS], 0);
    recording->digest_high = 0;
    recording->digest_low = 0;

    add_pair(&digester, profile->has.tables & format_1.tables,
             profile->has.dimensions & format_1.dimensions);
    for (string_id id = 1; id <= string_pool_count(&profile->strings); id++) {
        const char *text = profile_text(profile, id);

        add_hash(&digester, XXH3_128bits(text, strlen(text)));
    }
    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        add_table(&digester, &profile->tables[table], table);
    }
    recording->digest_high = digester.digest.high64;
    recording->digest_low = digester.digest.low64;
    return true;
}
