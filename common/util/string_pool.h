/* Interned strings: equal text gets one number. Starts zeroed. The text never moves. */
#ifndef COMMON_UTIL_STRING_POOL_H
#define COMMON_UTIL_STRING_POOL_H

#include <assert.h>

#include "common/util/arena.h"
#include "common/util/array.h"
#include "common/util/row_set.h"

/* 0 is the empty string; the others count from 1 in order of arrival. */
typedef uint64_t string_id;

struct string_pool_entry {
    uint64_t hash;
    uint64_t collision; /* tells apart different strings with one hash */
    const char *text;
};

struct string_pool {
    struct arena text;
    ARRAY_OF(char *) blocks; /* of more text, which it took over */
    struct row_set entries;
    size_t scans; /* lookups that did without the index */
};

/* Copies the text, which ends at `length` or at a NUL, whichever is first. False: no memory. */
MUST_CHECK bool string_pool_add_bytes(struct string_pool *pool, const char *text, size_t length,
                                      string_id *id);

/* The same for a terminated string. NULL counts as empty. */
MUST_CHECK bool string_pool_add(struct string_pool *pool, const char *text, string_id *id);

/*
 * Copies a text of `length` bytes, with no NUL, that is known not to be in the pool. It gets the
 * next id, and costs no hashing unless more than a few are added in the usual way later.
 */
MUST_CHECK bool string_pool_append(struct string_pool *pool, const char *text, size_t length);

/* Takes over memory from malloc, even if this fails. */
MUST_CHECK bool string_pool_take_block(struct string_pool *pool, char *block);

/* Appends a terminated text that lies in such a block, and does not copy it. */
MUST_CHECK bool string_pool_append_in_place(struct string_pool *pool, const char *text);

/* Fetches what adding some strings of `from`, starting at `first`, will read. Gives the next id. */
string_id string_pool_prefetch(const struct string_pool *pool, const struct string_pool *from,
                               string_id first);

/* Borrowed from the pool. */
static inline const char *string_pool_text(const struct string_pool *pool, string_id id)
{
    assert(id <= pool->entries.count);
    return id ? ((const struct string_pool_entry *)pool->entries.words)[id - 1].text : "";
}

/* The highest id in use. */
static inline size_t string_pool_count(const struct string_pool *pool)
{
    return pool->entries.count;
}

void string_pool_release(struct string_pool *pool);

#endif
