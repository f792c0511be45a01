#include "common/profile/profile.h"

#include <assert.h>
#include <string.h>

#include "common/profile/schema.h"

static_assert(TABLE_COUNT < 64, "sets of tables are the bits of a uint64_t, also on the wire");

enum table_id line_span_table(enum table_id single, enum line_span span)
{
    assert(schema_of(single)->double_twin);
    return span == SPAN_DOUBLE ? schema_of(single)->double_twin : single;
}

struct profile *profile_new(struct profile_needs needs)
{
    struct profile *profile = calloc(1, sizeof(*profile));

    if (!profile) {
        return NULL;
    }
    profile->has.tables = schema_with_prerequisites(needs.tables, PROFILE_FORMAT);
    profile->has.dimensions = needs.dimensions & DIMENSION_ALL;
    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        const struct schema *schema = schema_of(table);

        profile->tables[table] = row_set_empty(schema->key_words, schema->row_words);
    }
    return profile;
}

void profile_free(struct profile *profile)
{
    if (!profile) {
        return;
    }
    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        row_set_release(&profile->tables[table]);
    }
    string_pool_release(&profile->strings);
    free(profile);
}

const void *profile_row(const struct profile *profile, enum table_id table, row_id id)
{
    static const uint64_t zeros[WIDEST_ROW_WORDS];

    assert(id <= profile_count(profile, table));
    assert(table != TABLE_HISTS || profile_has_wide_hists(profile));
    return id ? row_set_at(&profile->tables[table], id - 1) : zeros;
}

/* How many rows have a first field below `first`, or up to it. */
static size_t rows_before(const struct row_set *rows, uint64_t first, bool inclusive)
{
    size_t low = 0;
    size_t high = rows->count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const uint64_t *row = row_set_at(rows, middle);

        if (row[0] < first || (inclusive && row[0] == first)) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

row_id profile_first_row_of(const struct profile *profile, enum table_id table, uint64_t first,
                            size_t *count)
{
    const struct row_set *rows = &profile->tables[table];

    assert(profile->finished);
    size_t start = rows_before(rows, first, false);

    *count = rows_before(rows, first, true) - start;
    return *count ? start + 1 : 0;
}

const void *profile_rows_of(const struct profile *profile, enum table_id table, uint64_t first,
                            size_t *count)
{
    return profile_row(profile, table, profile_first_row_of(profile, table, first, count));
}

bool profile_has_rows_by(const struct profile *profile, uint64_t dimensions)
{
    for (enum table_id table = 0; dimensions && table < TABLE_COUNT; table++) {
        const struct schema *schema = schema_of(table);

        for (size_t i = 0; profile_count(profile, table) > 0 && i < schema->column_count; i++) {
            if (schema->columns[i].dimension & dimensions) {
                return true;
            }
        }
    }
    return false;
}

bool profile_add_text(struct profile *profile, const char *text, string_id *id, struct error *error)
{
    size_t length = text ? strnlen(text, PROFILE_TEXT_LIMIT_BYTES) : 0;

    profile->finished = false;
    return string_pool_add_bytes(&profile->strings, text, length, id) || failure_memory(error);
}

bool profile_add_row(struct profile *profile, enum table_id table, const void *row, row_id *id,
                     struct error *error)
{
    struct row_set *rows = &profile->tables[table];
    size_t before = rows->count;
    uint64_t *stored = row_set_upsert(rows, row);

    if (!stored) {
        return failure_memory(error);
    }
    profile->finished = false;
    if (rows->count > before) {
        memcpy(stored, row, rows->row_words * sizeof(uint64_t));
    } else {
        schema_combine(profile_schema(profile, table), &(struct row_pair){stored, row}, 1);
    }
    if (id) {
        *id = row_set_index_of(rows, stored) + 1;
    }
    return true;
}

void profile_set_tables(struct profile *profile, uint64_t tables)
{
    const struct row_set *recordings = &profile->tables[TABLE_RECORDINGS];
    uint64_t gained = tables & ~profile->has.tables;

    profile->has.tables = tables;
    for (size_t i = 0; i < recordings->count; i++) {
        struct recording_row *recording = row_set_at(recordings, i);

        recording->missing_tables = (recording->missing_tables | gained) & tables;
    }
}

void profile_assume_host(struct profile *profile)
{
    struct row_set *hists = &profile->tables[TABLE_HISTS];

    assert(profile_has_wide_hists(profile));
    if (profile_count(profile, TABLE_RECORDINGS) != 1) {
        return;
    }
    for (size_t i = 0; i < hists->count; i++) {
        struct hist_row *hist = row_set_at(hists, i);

        hist->recording = 1;
    }
    row_set_drop_index(hists);
    profile->has.dimensions |= DIMENSION_HOST;
}
