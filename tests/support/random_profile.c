#include "support/random_profile.h"

#include "common/profile/schema.h"
#include "common/profile/services.h"
#include "support/random.h"
#include "support/testing.h"

enum {
    MOST_ROWS = 24,
    SERVICE_KEYS = 3,
};

static uint64_t random_value(uint64_t *state)
{
    switch (random_below(state, 8)) {
    case 0:
        return random_next(state);
    case 1:
    case 2:
        return random_below(state, 1000);
    default:
        return 0;
    }
}

static uint64_t random_column(uint64_t *state, struct profile *profile, const struct column *column,
                              uint64_t plain)
{
    static const char *const words[] = {"", "b", "a", "\xff\x1b"};

    if (column->dimension & ~profile->has.dimensions) {
        return 0;
    }
    if (column->kind == COLUMN_STRING) {
        string_id id;

        assert_succeeds(
            profile_add_text(profile, words[random_below(state, LENGTH_OF(words))], &id, &error));
        return id;
    }
    if (column->kind == COLUMN_REFERENCE) {
        size_t count = profile_count(profile, column->target);

        return column->required ? 1 + random_below(state, count) : random_below(state, count + 1);
    }
    return column->limit ? plain % column->limit : plain;
}

/* As the collector does: every key has its row of services, and a block's lines have one key. */
static void give_service(uint64_t *state, struct profile *profile, enum table_id table,
                         uint64_t *row)
{
    static const char *const keys[SERVICE_KEYS] = {"a", "b", "a\nb"};
    const struct column *column = schema_service_column(schema_of(table));
    struct service_row service = {.recording = 1};

    if (!(profile->has.dimensions & DIMENSION_SERVICE)) {
        return;
    }
    if (table == TABLE_INSTANCES || table == TABLE_DOUBLE_INSTANCES) {
        struct instance_row *instance = (struct instance_row *)row;
        const struct line_row *line = profile_row(
            profile, table == TABLE_INSTANCES ? TABLE_LINES : TABLE_DOUBLE_LINES, instance->line);
        const char *key = profile_text(profile, line->service);

        instance->block =
            instance->block / SERVICE_KEYS * SERVICE_KEYS + (key[1] ? 2 : *key == 'b');
    }
    if (table == TABLE_CONFLICTS || table == TABLE_DOUBLE_CONFLICTS) {
        struct conflict_row *conflict = (struct conflict_row *)row;
        const struct line_row *line = profile_row(
            profile, table == TABLE_CONFLICTS ? TABLE_LINES : TABLE_DOUBLE_LINES, conflict->line);
        const struct type_row *type = profile_row(profile, TABLE_TYPES, conflict->first_type);

        conflict->first_type = type->service == line->service ? conflict->first_type : 0;
        conflict->second_type = conflict->first_type;
    }
    if (column && !services_row_has_key(table, row)) {
        row[column->word] = 0;
    } else if (column) {
        assert_succeeds(profile_add_text(profile, keys[random_below(state, SERVICE_KEYS)],
                                         &service.name, &error));
        assert_succeeds(profile_add_row(profile, TABLE_SERVICES, &service, NULL, &error));
        row[column->word] = service.name;
    }
    /* The keys alone make enough lines. */
    if (table == TABLE_LINES || table == TABLE_DOUBLE_LINES) {
        ((struct line_row *)row)->variant = *profile_text(profile, service.name) == 'b';
    }
}

static void add_random_row(uint64_t *state, struct profile *profile, enum table_id table)
{
    const struct schema *schema = schema_of(table);
    struct row_set *rows = &profile->tables[table];
    uint64_t row[WIDEST_ROW_WORDS] = {0};

    for (size_t word = 0; word < schema->row_words; word++) {
        row[word] = word < schema->key_words ? random_below(state, 8) / 7 : random_value(state);
    }
    for (size_t i = 0; i < schema->column_count; i++) {
        const struct column *column = &schema->columns[i];

        for (size_t word = column->word; word < column->word + column->word_count; word++) {
            row[word] = random_column(state, profile, column, row[word]);
        }
    }
    if (table == TABLE_RECORDINGS) {
        struct recording_row *recording = (struct recording_row *)row;

        recording->id_high = random_next(state);
        recording->missing_tables = 0;
        recording->older_format = random_below(state, PROFILE_FORMAT);
    } else if (table == TABLE_FRAMES) {
        struct frame_row *frame = (struct frame_row *)row;
        const struct frame_row *caller = profile_row(profile, TABLE_FRAMES, frame->caller);

        frame->depth = frame->caller ? caller->depth + 1 : 0;
    } else if (table == TABLE_LINES || table == TABLE_DOUBLE_LINES) {
        /* Few lines, so that each has more instances than a merge keeps. */
        memset(row, 0, schema->key_words * sizeof(uint64_t));
        ((struct line_row *)row)->variant = random_below(state, 2);
    } else if (table == TABLE_INSTANCES || table == TABLE_DOUBLE_INSTANCES ||
               table == TABLE_INSTANCE_ACCESSES) {
        row[1] = random_below(state, MOST_ROWS);
    }
    give_service(state, profile, table, row);
    bool is_nameless = table == TABLE_SERVICES && !((struct service_row *)row)->name;
    if (!is_nameless && !row_set_find(rows, row)) {
        assert_succeeds(profile_add_row(profile, table, row, NULL, &error));
    }
}

struct profile *random_profile(uint64_t *state, uint64_t dimensions)
{
    struct profile *profile = profile_new((struct profile_needs){ALL_TABLES, dimensions});

    require(profile);
    for (size_t position = 0; position < TABLE_COUNT; position++) {
        enum table_id table = schema_order[position];
        uint64_t count = table == TABLE_RECORDINGS ? 1 : 1 + random_below(state, MOST_ROWS);

        for (uint64_t i = 0; i < count; i++) {
            add_random_row(state, profile, table);
        }
    }
    assert_succeeds(profile_seal(profile, &error));
    return profile;
}

void encode_or_stop(const struct profile *profile, struct buffer *bytes)
{
    assert_succeeds(profile_encode(profile, COMPRESS_FAST, bytes, &error));
}

void assert_same_profile(const struct profile *a, const struct profile *b)
{
    struct buffer bytes_a = {0};
    struct buffer bytes_b = {0};

    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        if (profile_count(a, table) != profile_count(b, table)) {
            stop_test("%s: %zu rows against %zu", schema_of(table)->name, profile_count(a, table),
                      profile_count(b, table));
        }
    }
    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        const struct row_set *rows = &a->tables[table];

        for (size_t i = 0; i < rows->count * rows->row_words; i++) {
            if (rows->words[i] != b->tables[table].words[i]) {
                stop_test("%s: word %zu of row %zu differs", schema_of(table)->name,
                          i % rows->row_words, i / rows->row_words + 1);
            }
        }
    }
    encode_or_stop(a, &bytes_a);
    encode_or_stop(b, &bytes_b);
    assert_int_equal(bytes_a.size, bytes_b.size);
    assert_memory_equal(bytes_a.bytes, bytes_b.bytes, bytes_a.size);
    buffer_release(&bytes_a);
    buffer_release(&bytes_b);
}
