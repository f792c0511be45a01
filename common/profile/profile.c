#include "common/profile/profile.h"

#include <assert.h>
#include <string.h>

#include "common/profile/schema.h"
#include "common/util/buffer.h"

uint64_t profile_tables_with_prerequisites(uint64_t tables)
{
    tables &= ALL_TABLES;
    tables |= TABLE_BIT(TABLE_RECORDINGS) | TABLE_BIT(TABLE_LABELS) | TABLE_BIT(TABLE_EVENTS);
    if (tables & TABLE_BIT(TABLE_INSTANCE_ACCESSES) &&
        !(tables & TABLE_BIT(TABLE_DOUBLE_INSTANCES))) {
        tables |= TABLE_BIT(TABLE_INSTANCES);
    }
    for (enum table_id table = TABLE_COUNT; table-- > 0;) {
        const struct schema *schema = schema_of(table);

        for (size_t i = 0; tables & TABLE_BIT(table) && i < schema->column_count; i++) {
            if (schema->columns[i].kind == COLUMN_REFERENCE) {
                tables |= TABLE_BIT(schema->columns[i].target);
            }
        }
    }
    return tables;
}

struct profile *profile_new(struct profile_needs needs)
{
    struct profile *profile = calloc(1, sizeof(*profile));

    if (!profile) {
        return NULL;
    }
    profile->has.tables = profile_tables_with_prerequisites(needs.tables);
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

const void *profile_rows_of(const struct profile *profile, enum table_id table, uint64_t first,
                            size_t *count)
{
    const struct row_set *rows = &profile->tables[table];
    size_t start = rows_before(rows, first, false);

    *count = rows_before(rows, first, true) - start;
    return profile_row(profile, table, *count ? start + 1 : 0);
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
        schema_combine(schema_of(table), stored, row);
    }
    if (id) {
        *id = row_set_index_of(rows, stored) + 1;
    }
    return true;
}

void profile_assume_host(struct profile *profile)
{
    struct row_set *hists = &profile->tables[TABLE_HISTS];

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

const char *dimension_name(uint64_t dimension)
{
    static const char *const names[] = {
        "host", "pid", "tid", "cpu", "srcline", "weight", "daddr", "stack", "iaddr", "phys", "type",
    };

    for (size_t i = 0; i < LENGTH_OF(names); i++) {
        if (dimension & UINT64_C(1) << i) {
            return names[i];
        }
    }
    return "";
}

static bool is_word(const char *text, size_t length, const char *word)
{
    return strlen(word) == length && strncmp(text, word, length) == 0;
}

static uint64_t find_dimension(const char *text, size_t length)
{
    static const struct {
        const char *name;
        uint64_t dimensions;
    } aliases[] = {
        {"pid", DIMENSION_PID | DIMENSION_TID}, /* perf's sort key pid means the thread */
        {"tgid", DIMENSION_PID},
        {"all", DIMENSION_ALL},
        {"label", DIMENSION_HOST},
        {"callchain", DIMENSION_STACK},
        {"symbol_daddr", DIMENSION_DATA_ADDRESS},
        {"typeoff", DIMENSION_TYPE},
        {"symbol_iaddr", DIMENSION_CODE_ADDRESS},
    };

    for (size_t i = 0; i < LENGTH_OF(aliases); i++) {
        if (is_word(text, length, aliases[i].name)) {
            return aliases[i].dimensions;
        }
    }
    for (uint64_t bit = 1; bit & DIMENSION_ALL; bit <<= 1) {
        if (is_word(text, length, dimension_name(bit))) {
            return bit;
        }
    }
    return 0;
}

bool dimensions_parse(const char *list, uint64_t *dimensions, struct error *error)
{
    *dimensions = 0;
    while (*list) {
        size_t length = strcspn(list, ",");
        uint64_t found = find_dimension(list, length);

        if (!found) {
            CLEANUP(buffer_release) struct buffer names = {0};

            for (uint64_t bit = 1; bit & DIMENSION_ALL; bit <<= 1) {
                buffer_printf(&names, "%s, ", dimension_name(bit));
            }
            return failure_usage(error, "unknown dimension '%.*s'; the dimensions are: %sall",
                                 (int)length, list, buffer_text(&names));
        }
        *dimensions |= found;
        list += length + (list[length] ? 1 : 0);
    }
    return true;
}
