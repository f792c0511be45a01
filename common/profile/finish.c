/* Brings a profile into canonical form: mark what is referred to, then renumber it in order. */
#include <string.h>

#include "common/profile/instances.h"
#include "common/profile/profile.h"
#include "common/profile/schema.h"
#include "common/util/array.h"
#include "common/util/row_set_sort.h"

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

struct live_string {
    const char *text;
    string_id old_id;
};

static int compare_strings(const void *a, const void *b)
{
    return strcmp(((const struct live_string *)a)->text, ((const struct live_string *)b)->text);
}

static bool renumber_strings(const struct renumbering *ids, struct profile *profile)
{
    CLEANUP(string_pool_release) struct string_pool other = {0};
    ARRAY_OF(struct live_string) live = {0};
    bool done = true;

    for (string_id id = 1; done && id <= string_pool_count(&profile->strings); id++) {
        done = !ids->strings[id] ||
               ARRAY_PUSH(&live, (struct live_string){profile_text(profile, id), id});
    }
    ARRAY_SORT(&live, compare_strings);
    for (size_t i = 0; done && i < live.count; i++) {
        done = string_pool_append(&other, live.items[i].text, strlen(live.items[i].text));
        ids->strings[live.items[i].old_id] = (uint32_t)(i + 1);
    }
    free(live.items);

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
    row_set_drop_index(rows);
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
