#include "common/util/string_pool.h"

#include <assert.h>
#include <string.h>
#include <xxhash.h>

struct pool_entry {
    uint64_t hash;
    uint64_t collision; /* tells apart different strings with one hash */
    const char *text;
};

bool string_pool_add_bytes(struct string_pool *pool, const char *text, size_t length, string_id *id)
{
    length = length ? strnlen(text, length) : 0;
    *id = 0;
    if (length == 0) {
        return true;
    }
    if (pool->entries.row_words == 0) {
        pool->entries = ROW_SET_OF(struct pool_entry, text);
    }
    struct pool_entry key = {.hash = XXH3_64bits(text, length)};
    struct pool_entry *entry = row_set_find(&pool->entries, &key);

    while (entry && (strncmp(entry->text, text, length) != 0 || entry->text[length] != '\0')) {
        key.collision++;
        entry = row_set_find(&pool->entries, &key);
    }
    if (!entry) {
        const char *copy = arena_strndup(&pool->text, text, length);

        entry = copy ? row_set_upsert(&pool->entries, &key) : NULL;
        if (!entry) {
            return false;
        }
        entry->text = copy;
    }
    *id = row_set_index_of(&pool->entries, entry) + 1;
    return true;
}

bool string_pool_add(struct string_pool *pool, const char *text, string_id *id)
{
    return string_pool_add_bytes(pool, text, text ? strlen(text) : 0, id);
}

const char *string_pool_text(const struct string_pool *pool, string_id id)
{
    assert(id <= pool->entries.count);
    if (id == 0) {
        return "";
    }
    const struct pool_entry *entry = row_set_at(&pool->entries, id - 1);
    return entry->text;
}

void string_pool_release(struct string_pool *pool)
{
    arena_release(&pool->text);
    row_set_release(&pool->entries);
}
