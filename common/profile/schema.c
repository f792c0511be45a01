#include "common/profile/schema.h"

#include <assert.h>
#include <string.h>

struct profile_needs schema_known_in(uint32_t format)
{
    const struct schema *hists = schema_of(TABLE_HISTS);
    struct profile_needs known = {0};

    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        known.tables |= schema_of(table)->since_format <= format ? TABLE_BIT(table) : 0;
    }
    for (size_t i = 0; i < hists->column_count; i++) {
        known.dimensions |=
            hists->columns[i].since_format <= format ? hists->columns[i].dimension : 0;
    }
    return known;
}

uint64_t schema_double_tables(void)
{
    uint64_t tables = 0;

    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        tables |= schema_of(table)->single_twin ? TABLE_BIT(table) : 0;
    }
    return tables;
}

uint64_t schema_annotations(void)
{
    uint64_t tables = 0;

    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        tables |= schema_of(table)->is_annotation ? TABLE_BIT(table) : 0;
    }
    return tables;
}

uint64_t schema_with_prerequisites(uint64_t tables, uint32_t format)
{
    tables &= ALL_TABLES;
    tables |= TABLE_BIT(TABLE_RECORDINGS) | TABLE_BIT(TABLE_LABELS) | TABLE_BIT(TABLE_EVENTS);
    if (tables & TABLE_BIT(TABLE_INSTANCE_ACCESSES) &&
        !(tables & TABLE_BIT(TABLE_DOUBLE_INSTANCES))) {
        tables |= TABLE_BIT(TABLE_INSTANCES);
    }
    for (size_t position = TABLE_COUNT; position-- > 0;) {
        enum table_id table = schema_order[position];
        const struct schema *schema = schema_of(table);
        uint64_t members = (schema->single_twin ? 0 : TABLE_BIT(TABLE_MEMBERS)) |
                           (schema->double_twin ? 0 : TABLE_BIT(TABLE_DOUBLE_MEMBERS));

        if (schema->is_annotation && !schema->only_on_request && schema->since_format <= format &&
            tables & members) {
            tables |= TABLE_BIT(table);
        }
        for (size_t i = 0; tables & TABLE_BIT(table) && i < schema->column_count; i++) {
            const struct column *column = &schema->columns[i];

            if (column->kind == COLUMN_REFERENCE && column->since_format <= format) {
                tables |= TABLE_BIT(column->target);
            }
        }
    }
    return tables;
}

uint64_t schema_tables_of_recordings(void)
{
    uint64_t tables = 0;

    for (size_t position = 0; position < TABLE_COUNT; position++) {
        const struct schema *schema = schema_of(schema_order[position]);
        bool is_of_recordings = !schema->is_dictionary && !schema_service_column(schema);

        for (size_t i = 0; i < schema->column_count; i++) {
            const struct column *column = &schema->columns[i];

            is_of_recordings &=
                column->kind != COLUMN_REFERENCE || tables & TABLE_BIT(column->target);
        }
        tables |= is_of_recordings ? TABLE_BIT(schema_order[position]) : 0;
    }
    return tables;
}

const struct column *schema_service_column(const struct schema *schema)
{
    for (size_t i = 0; i < schema->column_count; i++) {
        if (schema->columns[i].dimension == DIMENSION_SERVICE) {
            return &schema->columns[i];
        }
    }
    return NULL;
}

/* The words of a table's keys for naming, which are consecutive. */
struct naming_keys {
    size_t first;
    size_t count;
};

static struct naming_keys naming_keys_of(const struct profile *profile, enum table_id table)
{
    const struct schema *schema = profile_schema(profile, table);
    struct naming_keys keys = {0};

    for (size_t i = 0; profile_count(profile, table) > 0 && i < schema->column_count; i++) {
        if (schema->columns[i].is_for_naming && keys.count++ == 0) {
            keys.first = schema->columns[i].word;
        }
    }
    return keys;
}

bool schema_has_rows_parted_for_naming(const struct profile *profile)
{
    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        const struct row_set *rows = &profile->tables[table];
        struct naming_keys keys = naming_keys_of(profile, table);

        for (size_t i = 1; keys.count && i < rows->count; i++) {
            const uint64_t *a = row_set_at(rows, i - 1);
            const uint64_t *b = row_set_at(rows, i);

            if (memcmp(a, b, keys.first * sizeof(*a)) == 0 &&
                memcmp(a + keys.first, b + keys.first, keys.count * sizeof(*a)) != 0) {
                return true;
            }
        }
    }
    return false;
}

void schema_clear_naming_keys(struct profile *profile)
{
    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        struct row_set *rows = &profile->tables[table];
        struct naming_keys keys = naming_keys_of(profile, table);

        for (size_t i = 0; keys.count && i < rows->count; i++) {
            memset((uint64_t *)row_set_at(rows, i) + keys.first, 0, keys.count * sizeof(uint64_t));
        }
        if (keys.count) {
            row_set_drop_index(rows);
        }
    }
}

uint64_t column_greatest(const struct column *column, const struct row_set *rows)
{
    uint64_t greatest = 0;

    for (size_t i = 0; i < rows->count; i++) {
        const uint64_t *cells = (const uint64_t *)row_set_at(rows, i) + column->word;

        for (size_t j = 0; j < column->word_count; j++) {
            greatest = max_u64(greatest, cells[j]);
        }
    }
    return greatest;
}

void schema_map_columns(const struct schema *schema, struct column_map *map)
{
    assert(schema->row_words <= NO_WORD);
    *map = (struct column_map){.row_words = schema->row_words};
    for (size_t index = 0; index < WIDEST_ROW_WORDS; index++) {
        map->word_of[index] = NO_WORD;
    }
    for (size_t i = 0; i < schema->column_count; i++) {
        const struct column *column = &schema->columns[i];
        size_t end = column->number - 1 + column->word_count;

        assert(end <= NO_WORD);
        map->count = max_u64(map->count, end);
        for (size_t j = 0; j < column->word_count; j++) {
            map->word_of[column->number - 1 + j] = column->word + j;
        }
        map->original_count = max_u64(map->original_count, column->since_format ? 0 : end);
    }
}

static ALWAYS_INLINE void combine_column(enum column_kind kind, size_t word_count, uint64_t *value,
                                         const uint64_t *more)
{
    switch (kind) {
    case COLUMN_NUMBER:
        for (size_t i = 0; i < word_count; i++) {
            value[i] = add_saturating(value[i], more[i]);
        }
        break;
    case COLUMN_LEAST:
        *value = min_u64(*value, *more);
        break;
    case COLUMN_UNION:
        *value |= *more;
        break;
    case COLUMN_WIDE: {
        struct wide_sum sum = {value[0], value[1]};

        wide_add(&sum, wide_value((struct wide_sum){more[0], more[1]}));
        value[0] = sum.low;
        value[1] = sum.high;
        break;
    }
    default:
        *value = max_u64(*value, *more);
    }
}

void schema_combine(const struct schema *schema, const struct row_pair *pairs, size_t count)
{
    /* The values come last, and the first column is always part of the key. */
    for (const struct column *column = &schema->columns[schema->column_count - 1];
         column->word >= schema->key_words; column--) {
        const struct column held = *column;
        bool is_one_sum = held.kind == COLUMN_NUMBER && held.word_count == 1;

        for (size_t i = 0; is_one_sum && i < count; i++) {
            combine_column(COLUMN_NUMBER, 1, pairs[i].row + held.word, pairs[i].more + held.word);
        }
        for (size_t i = 0; !is_one_sum && i < count; i++) {
            combine_column(held.kind, held.word_count, pairs[i].row + held.word,
                           pairs[i].more + held.word);
        }
    }
}
