/* Adds one profile to another, translating its string ids and references on the way. */
#include <inttypes.h>
#include <string.h>

#include "common/profile/profile.h"
#include "common/profile/schema.h"
#include "common/util/array.h"

struct translation {
    struct profile *into;
    const struct profile *from;
    /* Indexed by `from`'s id. A string is added when first used, so 0 also means not yet. */
    uint32_t *strings;
    uint32_t *rows[TABLE_COUNT];
};

static void translation_release(struct translation *translation)
{
    free(translation->strings);
    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        free(translation->rows[table]);
    }
}

static bool translate_string(struct translation *translation, uint64_t *value, struct error *error)
{
    uint32_t *known = &translation->strings[*value];
    string_id id = *known;

    if (!id &&
        !profile_add_text(translation->into, profile_text(translation->from, *value), &id, error)) {
        return false;
    }
    *known = (uint32_t)id;
    *value = id;
    return true;
}

static bool translate_row(struct translation *translation, const struct schema *schema,
                          uint64_t *row, struct error *error)
{
    for (size_t i = 0; i < schema->column_count; i++) {
        const struct column *column = &schema->columns[i];
        uint64_t *value = &row[column->word];

        if (*value == 0) {
            continue;
        }
        if (column->dimension & ~translation->into->has.dimensions) {
            *value = 0;
        } else if (column->kind == COLUMN_REFERENCE) {
            *value = translation->rows[column->target][*value];
        } else if (column->kind == COLUMN_STRING && !translate_string(translation, value, error)) {
            return false;
        }
    }
    return true;
}

/* Finishing would drop these anyway, and they can outnumber all other rows. */
static bool is_surplus(const struct profile *into, enum table_id table, const void *row)
{
    return table == TABLE_INSTANCE_ACCESSES && profile_count(into, TABLE_RECORDINGS) > 1 &&
           ((const struct instance_access_row *)row)->minor;
}

/* Translated rows on their way into a table. */
struct batch {
    uint64_t rows[ROW_SET_BATCH * WIDEST_ROW_WORDS];
    row_id old_ids[ROW_SET_BATCH];
    size_t count;
};

static bool flush_batch(struct translation *translation, enum table_id table, struct batch *batch,
                        struct error *error)
{
    const struct schema *schema = schema_of(table);
    struct row_set *rows = &translation->into->tables[table];
    size_t next_new = rows->count;
    uint32_t indexes[ROW_SET_BATCH];

    if (!row_set_upsert_batch(rows, batch->rows, schema->row_words, batch->count, indexes)) {
        return failure_memory(error);
    }
    for (size_t i = 0; i < batch->count; i++) {
        const uint64_t *row = batch->rows + i * schema->row_words;

        if (indexes[i] == next_new) {
            memcpy(row_set_at(rows, next_new++), row, schema->row_words * sizeof(uint64_t));
        } else {
            schema_combine(schema, row_set_at(rows, indexes[i]), row);
        }
        translation->rows[table][batch->old_ids[i]] = indexes[i] + 1;
    }
    batch->count = 0;
    return true;
}

static bool merge_table(struct translation *translation, enum table_id table, struct error *error)
{
    const struct schema *schema = schema_of(table);
    const struct row_set *rows = &translation->from->tables[table];
    /* A frame cannot be translated until its caller has been added. */
    size_t batch_limit = table == TABLE_FRAMES ? 1 : ROW_SET_BATCH;
    struct batch batch;

    translation->rows[table] = array_new(rows->count + 1, sizeof(uint32_t));
    if (!translation->rows[table]) {
        return failure_memory(error);
    }
    batch.count = 0;
    for (size_t i = 0; i < rows->count; i++) {
        uint64_t *row = batch.rows + batch.count * schema->row_words;

        if (is_surplus(translation->into, table, row_set_at(rows, i))) {
            continue;
        }
        memcpy(row, row_set_at(rows, i), schema->row_words * sizeof(uint64_t));
        batch.old_ids[batch.count++] = i + 1;
        if (!translate_row(translation, schema, row, error) ||
            (batch.count == batch_limit && !flush_batch(translation, table, &batch, error))) {
            return false;
        }
    }
    return batch.count == 0 || flush_batch(translation, table, &batch, error);
}

static bool merge_tables(struct profile *into, const struct profile *from, struct error *error)
{
    CLEANUP(translation_release) struct translation translation = {.into = into, .from = from};

    translation.strings = array_new(string_pool_count(&from->strings) + 1, sizeof(uint32_t));
    if (!translation.strings) {
        return failure_memory(error);
    }
    into->finished = false;
    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        if (profile_has(into, table) && !merge_table(&translation, table, error)) {
            return false;
        }
    }
    return true;
}

/* Makes the profile keep no more than `kept`, adding up the rows that then have one key. */
static bool narrow(struct profile *profile, struct profile_needs kept, struct error *error)
{
    kept.tables &= profile->has.tables;
    kept.dimensions &= profile->has.dimensions;
    if (kept.tables == profile->has.tables && kept.dimensions == profile->has.dimensions) {
        return true;
    }
    AUTO_PROFILE struct profile *narrowed = profile_new(kept);
    if (!narrowed) {
        return failure_memory(error);
    }
    narrowed->has.tables = kept.tables;
    if (!merge_tables(narrowed, profile, error)) {
        return false;
    }
    struct profile wider = *profile;
    *profile = *narrowed;
    *narrowed = wider;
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
    return is_empty(from) || (check_distinct(into, from, error) && narrow(into, from->has, error) &&
                              merge_tables(into, from, error));
}

bool profile_merge_part(struct profile *into, const struct profile *part, struct error *error)
{
    return merge_tables(into, part, error);
}
