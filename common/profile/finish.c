/* Brings a profile into canonical form: mark what is referred to, then renumber it in order. */
#include <endian.h>
#include <string.h>

#include "common/profile/instances.h"
#include "common/profile/profile.h"
#include "common/profile/schema.h"
#include "common/util/array.h"
#include "common/util/key_sort.h"
#include "common/util/row_set_sort.h"

enum {
    RADIX_SORTED_BYTES = 64 /* of each string; those that agree further are compared */
};

/*
 * Indexed by old id, and 0 for id 0. Marking makes an entry 1; renumbering puts the new id there.
 */
struct renumbering {
    uint32_t *strings;
    uint32_t *rows[TABLE_COUNT];
};

static void renumbering_release(struct renumbering *ids)
{
    free(ids->strings);
    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        free(ids->rows[table]);
    }
}

static bool renumbering_init(struct renumbering *ids, const struct profile *profile)
{
    ids->strings = array_new(string_pool_count(&profile->strings) + 1, sizeof(uint32_t));
    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        ids->rows[table] = array_new(profile_count(profile, table) + 1, sizeof(uint32_t));
        if (!ids->rows[table]) {
            return false;
        }
    }
    return ids->strings != NULL;
}

/* The words of a table's rows that hold ids, each with the entries for those ids. */
struct id_words {
    size_t words[WIDEST_ROW_WORDS];
    uint32_t *entries[WIDEST_ROW_WORDS];
    size_t count;
};

static void find_id_words(const struct renumbering *ids, const struct schema *schema,
                          struct id_words *found)
{
    found->count = 0;
    for (size_t i = 0; i < schema->column_count; i++) {
        const struct column *column = &schema->columns[i];

        if (column_holds_ids(column)) {
            found->words[found->count] = column->word;
            found->entries[found->count++] =
                column->kind == COLUMN_STRING ? ids->strings : ids->rows[column->target];
        }
    }
}

/* References point backwards, also among frames, so one backward sweep finds all that is live. */
static void mark_live(const struct renumbering *ids, const struct profile *profile)
{
    for (size_t position = TABLE_COUNT; position-- > 0;) {
        enum table_id table = schema_order[position];
        bool is_bare_key = profile->is_part && (table == TABLE_RECORDINGS || table == TABLE_EVENTS);
        bool is_dictionary = schema_of(table)->is_dictionary || is_bare_key;
        struct id_words found;

        find_id_words(ids, profile_schema(profile, table), &found);
        for (row_id id = profile_count(profile, table); id > 0; id--) {
            const uint64_t *row = row_set_at(&profile->tables[table], id - 1);

            if (is_dictionary && !ids->rows[table][id]) {
                continue;
            }
            ids->rows[table][id] = 1;
            for (size_t i = 0; i < found.count; i++) {
                uint64_t value = row[found.words[i]];

                found.entries[i][value] = value != 0;
            }
        }
    }
}

static int compare_strings(const void *a, const void *b, void *pool)
{
    return strcmp(string_pool_text(pool, ((const struct indexed_key *)a)->index),
                  string_pool_text(pool, ((const struct indexed_key *)b)->index));
}

/* Eight bytes of the text, with zeros after its end, as a number that orders as they do. */
static uint64_t leading_bytes(const char *text)
{
    uint64_t bytes = 0;

    memcpy(&bytes, text, strnlen(text, sizeof(bytes)));
    return be64toh(bytes);
}

/* Starts to fetch what the turns a little after this one will read. */
static void prefetch_string(const struct string_pool *pool, const struct indexed_key *keys,
                            size_t turn, size_t count)
{
    const size_t ahead = 8;

    if (turn + 2 * ahead < count) {
        row_set_prefetch_row(&pool->entries, keys[turn + 2 * ahead].index - 1);
        prefetch(string_pool_text(pool, keys[turn + ahead].index));
    }
}

/* The keys' indexes are the ids of distinct strings that agree in their first `offset` bytes. */
static void sort_strings(struct string_pool *pool, struct indexed_key *keys,
                         struct indexed_key *scratch, size_t count, size_t offset)
{
    if (offset == RADIX_SORTED_BYTES) {
        qsort_r(keys, count, sizeof(*keys), compare_strings, pool);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        prefetch_string(pool, keys, i, count);
        keys[i].key = leading_bytes(string_pool_text(pool, keys[i].index) + offset);
    }
    key_sort(keys, scratch, count);
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && keys[end].key == keys[start].key) {
            end++;
        }
        if (end - start > 1 && (uint8_t)keys[start].key != '\0') {
            sort_strings(pool, keys + start, scratch, end - start, offset + sizeof(uint64_t));
        }
    }
}

static bool renumber_strings(const struct renumbering *ids, struct profile *profile)
{
    CLEANUP(string_pool_release) struct string_pool other = {0};
    size_t all = string_pool_count(&profile->strings);
    AUTO_FREE struct indexed_key *live = array_new(2 * all, sizeof(*live));
    size_t count = 0;
    bool done = true;

    if (!live) {
        return false;
    }
    for (string_id id = 1; id <= all; id++) {
        live[count].index = id;
        count += ids->strings[id] != 0;
    }
    sort_strings(&profile->strings, live, live + all, count, 0);
    for (size_t i = 0; done && i < count; i++) {
        const char *text = profile_text(profile, live[i].index);

        prefetch_string(&profile->strings, live, i, count);
        done = string_pool_append(&other, text, strlen(text));
        ids->strings[live[i].index] = (uint32_t)(i + 1);
    }

    struct string_pool sorted = other;
    other = profile->strings;
    profile->strings = sorted;
    return done;
}

/* Closes the gaps that dead rows leave. Entry i of `old_ids` then says which row is at index i. */
static void drop_dead_rows(struct row_set *rows, const uint32_t *marks, uint32_t *old_ids)
{
    size_t kept = 0;

    for (size_t i = 0; i < rows->count; i++) {
        if (!marks[i + 1]) {
            continue;
        }
        if (kept != i) {
            memcpy(row_set_at(rows, kept), row_set_at(rows, i), rows->row_words * sizeof(uint64_t));
        }
        old_ids[kept++] = (uint32_t)(i + 1);
    }
    rows->count = kept;
}

struct table_work {
    const struct renumbering *ids;
    enum table_id table;
    const struct schema *schema;
    struct row_set *rows;
    uint32_t *old_ids;   /* by index, before the sort */
    uint32_t *new_index; /* scratch */
};

static bool renumber_rows(const struct table_work *work, size_t first, size_t count)
{
    struct id_words found;

    find_id_words(work->ids, work->schema, &found);
    for (size_t index = first; index < first + count; index++) {
        uint64_t *row = row_set_at(work->rows, index);

        for (size_t i = 0; i < found.count; i++) {
            row[found.words[i]] = found.entries[i][row[found.words[i]]];
        }
    }
    if (!row_set_sort(work->rows, first, count, work->new_index)) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        work->ids->rows[work->table][work->old_ids[first + i]] = work->new_index[i] + 1;
    }
    return true;
}

/* A frame's place depends on its caller's new id, so they are done one depth at a time. */
static bool renumber_frames(const struct table_work *work)
{
    size_t count = work->rows->count;
    const struct frame_row *frames = (const struct frame_row *)work->rows->words;
    uint32_t *id_by_old_index = work->ids->rows[TABLE_FRAMES];

    if (!row_set_sort(work->rows, 0, count, work->new_index)) {
        return false;
    }
    memcpy(id_by_old_index + 1, work->old_ids, count * sizeof(uint32_t));
    for (size_t i = 0; i < count; i++) {
        work->old_ids[work->new_index[i]] = id_by_old_index[i + 1];
    }
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && frames[end].depth == frames[start].depth) {
            end++;
        }
        if (!renumber_rows(work, start, end - start)) {
            return false;
        }
    }
    return true;
}

static bool renumber_table(const struct renumbering *ids, struct profile *profile,
                           enum table_id table)
{
    struct row_set *rows = &profile->tables[table];
    uint32_t *scratch = array_new(2 * rows->count, sizeof(*scratch));

    if (!scratch) {
        return false;
    }
    struct table_work work = {ids,  table,   profile_schema(profile, table),
                              rows, scratch, scratch + rows->count};
    drop_dead_rows(rows, ids->rows[table], work.old_ids);
    bool done =
        table == TABLE_FRAMES ? renumber_frames(&work) : renumber_rows(&work, 0, rows->count);
    free(scratch);
    return done;
}

bool profile_finish(struct profile *profile, struct error *error)
{
    CLEANUP(renumbering_release) struct renumbering ids = {0};

    if (!profile_prune_instances(profile, error)) {
        return false;
    }
    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        row_set_drop_index(&profile->tables[table]);
    }
    if (!renumbering_init(&ids, profile)) {
        return failure_memory(error);
    }
    mark_live(&ids, profile);
    bool done = renumber_strings(&ids, profile);
    for (size_t position = 0; done && position < TABLE_COUNT; position++) {
        done = renumber_table(&ids, profile, schema_order[position]);
    }
    profile->finished = done;
    return done || failure_memory(error);
}
