/* Adds one profile to another, translating its string ids and references on the way. */
#include <assert.h>
#include <inttypes.h>
#include <string.h>

#include "common/profile/narrow_hists.h"
#include "common/profile/row_marks.h"
#include "common/profile/schema.h"
#include "common/util/array.h"

struct translation {
    struct profile *into;
    const struct profile *from;
    uint32_t format;               /* what came later is left out */
    const struct row_marks *marks; /* NULL: every row is taken */
    /* Indexed by `from`'s id. A string is added when first used, so 0 also means not yet. */
    uint32_t *strings;
    uint32_t *rows[TABLE_COUNT];
    /* Functions come in the order of their names, so new strings come in runs. */
    string_id last_string;
    string_id prefetched; /* those before this */
};

/* The columns of a table that are not copied as they are. */
struct changed_columns {
    const struct column *cleared[WIDEST_ROW_WORDS];
    const struct column *translated[WIDEST_ROW_WORDS];
    size_t cleared_count;
    size_t translated_count;
};

static void translation_release(struct translation *translation)
{
    free(translation->strings);
    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        free(translation->rows[table]);
    }
}

static void find_changed_columns(const struct translation *translation, const struct schema *schema,
                                 struct changed_columns *changed)
{
    changed->cleared_count = 0;
    changed->translated_count = 0;
    for (size_t i = 0; i < schema->column_count; i++) {
        const struct column *column = &schema->columns[i];
        bool is_kept = !(column->dimension & ~translation->into->has.dimensions);

        if (!is_kept && !(column->dimension & translation->from->has.dimensions)) {
            continue;
        }
        if (!is_kept || column->since_format > translation->format ||
            (column->is_for_naming && !profile_has(translation->into, TABLE_PLACES))) {
            changed->cleared[changed->cleared_count++] = column;
        } else if (column_holds_ids(column) || column->kind == COLUMN_ENUM) {
            changed->translated[changed->translated_count++] = column;
        }
    }
}

static bool translate_string(struct translation *translation, uint64_t *value, struct error *error)
{
    uint32_t *known = &translation->strings[*value];
    string_id id = *known;

    if (!id && translation->last_string + 1 == *value && translation->prefetched <= *value) {
        translation->prefetched =
            string_pool_prefetch(&translation->into->strings, &translation->from->strings, *value);
    }
    translation->last_string = id ? translation->last_string : *value;
    if (!id &&
        !profile_add_text(translation->into, profile_text(translation->from, *value), &id, error)) {
        return false;
    }
    *known = (uint32_t)id;
    *value = id;
    return true;
}

static bool translate_row(struct translation *translation, const struct changed_columns *changed,
                          uint64_t *row, bool *is_skipped, struct error *error)
{
    for (size_t i = 0; i < changed->cleared_count; i++) {
        const struct column *column = changed->cleared[i];

        memset(&row[column->word], 0, column->word_count * sizeof(uint64_t));
    }
    for (size_t i = 0; i < changed->translated_count; i++) {
        const struct column *column = changed->translated[i];
        uint64_t *value = &row[column->word];

        if (*value == 0) {
            continue;
        }
        if (column->kind == COLUMN_REFERENCE) {
            assert(translation->rows[column->target]);
            *value = translation->rows[column->target][*value];
        } else if (column->kind == COLUMN_STRING) {
            if (!translate_string(translation, value, error)) {
                return false;
            }
        } else if (*value >= (translation->format == 1 ? column->format_1_limit : column->limit)) {
            *value = column->if_unknown;
            *is_skipped |= column->if_unknown == SKIP_THE_ROW;
        }
    }
    return true;
}

/* Finishing would drop these anyway, and they can outnumber all other rows. */
static bool is_surplus(const struct profile *into, enum table_id table, const void *row)
{
    return table == TABLE_INSTANCE_ACCESSES && profile_is_of_several(into) &&
           ((const struct instance_access_row *)row)->minor;
}

/* Translated rows on their way into a table. */
struct row_batch {
    uint64_t rows[ROW_SET_BATCH * WIDEST_ROW_WORDS];
    row_id old_ids[ROW_SET_BATCH];
    size_t count;
};

static bool flush_batch(struct translation *translation, enum table_id table,
                        struct row_batch *batch, struct error *error)
{
    const struct schema *schema = profile_schema(translation->from, table);
    struct row_set *rows = &translation->into->tables[table];
    size_t next_new = rows->count;
    uint32_t indexes[ROW_SET_BATCH];
    struct row_pair known[ROW_SET_BATCH];
    size_t known_count = 0;

    if (!row_set_upsert_batch(rows, batch->rows, schema->row_words, batch->count, indexes)) {
        return failure_memory(error);
    }
    for (size_t i = 0; i < batch->count; i++) {
        const uint64_t *row = batch->rows + i * schema->row_words;

        if (indexes[i] == next_new) {
            memcpy(row_set_at(rows, next_new++), row, schema->row_words * sizeof(uint64_t));
        } else {
            known[known_count++] = (struct row_pair){row_set_at(rows, indexes[i]), row};
        }
        translation->rows[table][batch->old_ids[i]] = indexes[i] + 1;
    }
    schema_combine(schema, known, known_count);
    batch->count = 0;
    return true;
}

/* A frame cannot be translated until its caller has been added. */
static bool waits_for_caller(const struct row_batch *batch, const struct frame_row *frame)
{
    return batch->count > 0 && frame->caller >= batch->old_ids[0];
}

static bool merge_table(struct translation *translation, enum table_id table, struct error *error)
{
    const struct schema *schema = profile_schema(translation->from, table);
    const struct row_set *rows = &translation->from->tables[table];
    struct changed_columns changed;
    struct row_batch batch;

    translation->rows[table] = array_new(rows->count + 1, sizeof(uint32_t));
    if (!translation->rows[table]) {
        return failure_memory(error);
    }
    find_changed_columns(translation, schema, &changed);
    batch.count = 0;
    for (size_t i = 0; i < rows->count; i++) {
        uint8_t mark = translation->marks ? translation->marks->of[table][i + 1] : ROW_TAKEN;
        bool is_skipped = false;

        if (!mark || is_surplus(translation->into, table, row_set_at(rows, i))) {
            continue;
        }
        if (table == TABLE_FRAMES && waits_for_caller(&batch, row_set_at(rows, i)) &&
            !flush_batch(translation, table, &batch, error)) {
            return false;
        }
        uint64_t *row = batch.rows + batch.count * schema->row_words;
        memcpy(row, row_set_at(rows, i), schema->row_words * sizeof(uint64_t));
        if (mark != ROW_TAKEN) {
            translation->marks->edit(table, row);
        }
        if (!translate_row(translation, &changed, row, &is_skipped, error)) {
            return false;
        }
        if (!is_skipped) {
            batch.old_ids[batch.count++] = i + 1;
        }
        if (batch.count == ROW_SET_BATCH && !flush_batch(translation, table, &batch, error)) {
            return false;
        }
    }
    return batch.count == 0 || flush_batch(translation, table, &batch, error);
}

static bool merge_tables(struct profile *into, const struct profile *from, uint32_t format,
                         const struct row_marks *marks, struct error *error)
{
    CLEANUP(translation_release)
    struct translation translation = {into, from, format, .marks = marks};

    translation.strings = array_new(string_pool_count(&from->strings) + 1, sizeof(uint32_t));
    if (!translation.strings) {
        return failure_memory(error);
    }
    if (profile_count(into, TABLE_HISTS) == 0 && !profile_has_wide_hists(from) &&
        !narrow_hists_narrow(into, error)) {
        return false;
    }
    assert(profile_has_wide_hists(into) == profile_has_wide_hists(from));
    into->finished = false;
    into->newest_format = (uint32_t)max_u64(into->newest_format, from->newest_format);
    for (size_t position = 0; position < TABLE_COUNT; position++) {
        enum table_id table = schema_order[position];

        if (profile_has(into, table) && !merge_table(&translation, table, error)) {
            return false;
        }
    }
    return true;
}

/* In a profile that was read without its hists, nothing refers to most of the functions. */
static bool merge_live_rows(struct profile *into, const struct profile *from, struct error *error)
{
    CLEANUP(row_marks_release) struct row_marks marks = {0};

    if (profile_has(from, TABLE_HISTS)) {
        return merge_tables(into, from, PROFILE_FORMAT, NULL, error);
    }
    if (!row_marks_init(&marks, from)) {
        return failure_memory(error);
    }
    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        memset(marks.of[table] + 1, schema_of(table)->is_dictionary ? 0 : ROW_TAKEN,
               profile_count(from, table));
    }
    row_marks_add_referred(&marks, from, 0);
    return merge_tables(into, from, PROFILE_FORMAT, &marks, error);
}

bool profile_reduce(const struct profile *profile, struct profile_needs kept, uint32_t format,
                    struct profile **reduced, struct error *error)
{
    AUTO_PROFILE struct profile *made = profile_new(kept);
    struct profile_needs known = schema_known_in(format);

    assert(format == 1 || format == PROFILE_FORMAT);
    if (!made) {
        return failure_memory(error);
    }
    made->is_part = profile->is_part;
    made->has.dimensions &= profile->has.dimensions & known.dimensions;
    made->has.tables &= profile->has.tables & known.tables;
    if (!merge_tables(made, profile, format, NULL, error)) {
        return false;
    }
    profile_set_tables(made, made->has.tables);
    if (!profile_finish(made, error)) {
        return false;
    }
    *reduced = TAKE(made);
    return true;
}

/* A profile with no hists says nothing about the dimensions of the others' hists. */
static uint64_t dimensions_after_merge(const struct profile *a, const struct profile *b)
{
    uint64_t of_both = a->has.dimensions & b->has.dimensions;

    if (profile_has(a, TABLE_HISTS) == profile_has(b, TABLE_HISTS)) {
        return of_both;
    }
    uint64_t of_hists = (profile_has(a, TABLE_HISTS) ? a : b)->has.dimensions;
    return (of_hists & ~(uint64_t)DIMENSION_SERVICE) | (of_both & DIMENSION_SERVICE);
}

/* Adds up the rows that differ only in the dimensions that go. */
static bool set_dimensions(struct profile *profile, uint64_t dimensions, struct error *error)
{
    AUTO_PROFILE struct profile *other = NULL;

    if (!profile_has_rows_by(profile, profile->has.dimensions & ~dimensions)) {
        profile->has.dimensions = dimensions;
        return true;
    }
    if (!profile_reduce(profile, (struct profile_needs){profile->has.tables, dimensions},
                        PROFILE_FORMAT, &other, error)) {
        return false;
    }
    struct profile reduced = *other;
    *other = *profile;
    *profile = reduced;
    profile->has.dimensions = dimensions;
    return true;
}

static bool check_distinct(struct profile *into, const struct profile *from, struct error *error)
{
    const struct recording_row *recordings = profile_rows(from, TABLE_RECORDINGS);

    if (!row_set_build_index(&into->tables[TABLE_RECORDINGS])) {
        return failure_memory(error);
    }
    for (size_t i = 0; i < profile_count(from, TABLE_RECORDINGS); i++) {
        const struct recording_row *recording = &recordings[i];

        if (row_set_find(&into->tables[TABLE_RECORDINGS], recording)) {
            return failure(error, "recording %016" PRIx64 "%016" PRIx64 " of %s would count twice",
                           recording->id_high, recording->id_low,
                           profile_text(from, recording->host));
        }
    }
    return true;
}

static bool is_empty(const struct profile *profile)
{
    size_t rows = 0;

    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        rows += profile_count(profile, table);
    }
    return rows == 0;
}

bool profile_merge(struct profile *into, const struct profile *from, struct error *error)
{
    struct row_set *recordings = &into->tables[TABLE_RECORDINGS];
    size_t first_added = recordings->count;

    if (is_empty(from)) {
        return true;
    }
    if (is_empty(into)) {
        into->has = from->has;
        into->newest_format = from->newest_format;
    }
    if (!check_distinct(into, from, error) ||
        !set_dimensions(into, dimensions_after_merge(into, from), error)) {
        return false;
    }
    if (from->has.tables & ~into->has.tables) {
        profile_set_tables(into, into->has.tables | from->has.tables);
    }
    if (!merge_live_rows(into, from, error)) {
        return false;
    }
    for (size_t i = first_added; i < recordings->count; i++) {
        struct recording_row *recording = row_set_at(recordings, i);

        recording->missing_tables |= into->has.tables & ~from->has.tables;
    }
    return true;
}

bool profile_merge_part(struct profile *into, const struct profile *part, struct error *error)
{
    into->has.tables |= part->has.tables;
    return set_dimensions(into, dimensions_after_merge(into, part), error) &&
           merge_live_rows(into, part, error);
}

bool profile_merge_marked(struct profile *into, const struct profile *from,
                          const struct row_marks *marks, struct error *error)
{
    return merge_tables(into, from, PROFILE_FORMAT, marks, error);
}
