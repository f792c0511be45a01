#include "common/util/string_pool.h"

#include <string.h>
#include <xxhash.h>

enum {
    /* Indexing a string costs about as much as comparing it this many times. */
    SCANS_BEFORE_INDEXING = 8
};

static struct row_set *entries_of(struct string_pool *pool)
{
    if (pool->entries.row_words == 0) {
        pool->entries = ROW_SET_OF(struct string_pool_entry, text);
    }
    return &pool->entries;
}

static bool holds(const struct string_pool_entry *entry, const char *text, size_t length)
{
    return strncmp(entry->text, text, length) == 0 && entry->text[length] == '\0';
}

/* The entry that holds the text, or else NULL and the key that it would get. */
static struct string_pool_entry *find(const struct row_set *entries, const char *text,
                                      size_t length, struct string_pool_entry *key)
{
    *key = (struct string_pool_entry){.hash = XXH3_64bits(text, length)};

    struct string_pool_entry *entry = row_set_find(entries, key);
    while (entry && !holds(entry, text, length)) {
        key->collision++;
        entry = row_set_find(entries, key);
    }
    return entry;
}

/* One at a time, since each key depends on those before it. */
static bool index_appended(struct row_set *entries)
{
    size_t count = entries->count;
    bool indexed = true;

    while (indexed && entries->indexed < count) {
        struct string_pool_entry *entry = row_set_at(entries, entries->indexed);
        struct string_pool_entry key;

        (void)find(entries, entry->text, strlen(entry->text), &key);
        entry->hash = key.hash;
        entry->collision = key.collision;
        entries->count = entries->indexed + 1;
        indexed = row_set_build_index(entries);
    }
    entries->count = count;
    return indexed;
}

static bool add_by_scan(struct string_pool *pool, const char *text, size_t length, string_id *id)
{
    const struct string_pool_entry *entries = row_set_at(&pool->entries, 0);
    size_t index = 0;

    while (index < pool->entries.count && !holds(&entries[index], text, length)) {
        index++;
    }
    pool->scans++;
    *id = index + 1;
    return index < pool->entries.count || string_pool_append(pool, text, length);
}

bool string_pool_add_bytes(struct string_pool *pool, const char *text, size_t length, string_id *id)
{
    struct row_set *entries = entries_of(pool);
    struct string_pool_entry key;

    length = length ? strnlen(text, length) : 0;
    *id = 0;
    if (length == 0) {
        return true;
    }
    if (entries->indexed < entries->count && pool->scans < SCANS_BEFORE_INDEXING) {
        return add_by_scan(pool, text, length, id);
    }
    if (!index_appended(entries)) {
        return false;
    }
    struct string_pool_entry *entry = find(entries, text, length, &key);
    if (!entry) {
        const char *copy = arena_strndup(&pool->text, text, length);

        entry = copy ? row_set_upsert(entries, &key) : NULL;
        if (!entry) {
            return false;
        }
        entry->text = copy;
    }
    *id = row_set_index_of(entries, entry) + 1;
    return true;
}

bool string_pool_append(struct string_pool *pool, const char *text, size_t length)
{
    const char *copy = arena_strndup(&pool->text, text, length);

    return copy && string_pool_append_in_place(pool, copy);
}

bool string_pool_take_block(struct string_pool *pool, char *block)
{
    if (!ARRAY_PUSH(&pool->blocks, block)) {
        free(block);
        return false;
    }
    return true;
}

bool string_pool_append_in_place(struct string_pool *pool, const char *text)
{
    struct string_pool_entry *entry = row_set_extend(entries_of(pool), 1);

    if (entry) {
        *entry = (struct string_pool_entry){.text = text};
    }
    return entry != NULL;
}

string_id string_pool_prefetch(const struct string_pool *pool, const struct string_pool *from,
                               string_id first)
{
    struct string_pool_entry keys[ROW_SET_BATCH] = {0};
    size_t count = min_u64(string_pool_count(from) + 1 - first, ROW_SET_BATCH);

    for (size_t i = 0; i < count; i++) {
        const char *text = string_pool_text(from, first + i);

        keys[i].hash = XXH3_64bits(text, strlen(text));
    }
    row_set_prefetch(&pool->entries, keys, sizeof(*keys) / sizeof(uint64_t), count);
    for (size_t i = 0; i < count; i++) {
        const struct string_pool_entry *entry = row_set_find(&pool->entries, &keys[i]);

        if (entry) {
            prefetch(entry->text);
        }
    }
    return first + count;
}

bool string_pool_add(struct string_pool *pool, const char *text, string_id *id)
{
    return string_pool_add_bytes(pool, text, text ? strlen(text) : 0, id);
}

void string_pool_release(struct string_pool *pool)
{
    for (size_t i = 0; i < pool->blocks.count; i++) {
        free(pool->blocks.items[i]);
    }
    free(pool->blocks.items);
    arena_release(&pool->text);
    row_set_release(&pool->entries);
    *pool = (struct string_pool){0};
}
