/*
 * The hash table behind profiles, the collector's hot loops and every group-by.
 *
 * A row is a struct of uint64_t fields whose leading ones are its key. Rows lie in one array in
 * the order they were added; a separate open-addressing index finds them. Adding a row may move
 * them all, so hold on to indexes, not pointers. The index is built on demand, so a set that is
 * only appended to and read never pays for one.
 */
#ifndef COMMON_UTIL_ROW_SET_H
#define COMMON_UTIL_ROW_SET_H

#include "common/util/basics.h"
#include "common/util/error.h"

#define ROW_SET_LIMIT (UINT32_MAX / 4)

struct row_set {
    uint64_t *words; /* owned: count * row_words */
    size_t count;
    size_t capacity;
    size_t key_words;
    size_t row_words;
    uint64_t *slots; /* owned: the hash's upper half, then row index + 1; 0 is free */
    size_t slot_count;
    size_t indexed; /* rows [0, indexed) are in `slots` */
};

/* An empty set of `type`, whose key is every field before `first_value`. */
#define ROW_SET_OF(type, first_value) \
    row_set_empty(offsetof(type, first_value) / sizeof(uint64_t), sizeof(type) / sizeof(uint64_t))

static inline struct row_set row_set_empty(size_t key_words, size_t row_words)
{
    return (struct row_set){.key_words = key_words, .row_words = row_words};
}

static inline void *row_set_at(const struct row_set *set, size_t index)
{
    return set->words + index * set->row_words;
}

static inline size_t row_set_index_of(const struct row_set *set, const void *row)
{
    return (size_t)((const uint64_t *)row - set->words) / set->row_words;
}

/* Starts to fetch the whole of a row that will soon be needed. */
static inline void row_set_prefetch_row(const struct row_set *set, size_t index)
{
    const uint64_t *row = row_set_at(set, index);

    for (size_t word = 0; word < set->row_words; word += 64 / sizeof(*row)) {
        prefetch(row + word);
    }
    prefetch(row + set->row_words - 1);
}

/*
 * Finds the row with this key, or adds one whose other fields are zero; `count` tells which.
 * Reads only the key words of `key`. NULL when memory runs out or the set is at its limit.
 */
void *row_set_upsert(struct row_set *set, const void *key);

enum {
    ROW_SET_BATCH = 64
};

/*
 * Upserts up to ROW_SET_BATCH keys, which lie `stride_words` apart, and gives each row's index.
 * New rows are added in the order of their keys. In a table that is larger than the cache this is
 * several times faster than one at a time, because the misses overlap. False as NULL is for upsert.
 */
MUST_CHECK bool row_set_upsert_batch(struct row_set *set, const void *keys, size_t stride_words,
                                     size_t count, uint32_t *indexes);

/* The row with this key, or NULL. Sees only rows that are indexed; safe from many threads. */
void *row_set_find(const struct row_set *set, const void *key);

/* Fetches what finding these keys will read, so that the misses overlap. Changes nothing. */
void row_set_prefetch(const struct row_set *set, const void *keys, size_t stride_words,
                      size_t count);

/* Adds `count` zeroed rows, whose keys the caller must make unique. NULL as for upsert. */
void *row_set_append(struct row_set *set, size_t count);

/* The same, but the caller sets every word. */
void *row_set_extend(struct row_set *set, size_t count);

/* Makes room to upsert up to `count` rows in all, which saves growing step by step. */
MUST_CHECK bool row_set_reserve(struct row_set *set, size_t count);

/* Indexes appended rows. Upsert does this by itself. */
MUST_CHECK bool row_set_build_index(struct row_set *set);

/* Forgets the index, after keys were changed or rows moved in place. */
void row_set_drop_index(struct row_set *set);

/* Removes every row in time proportional to their number. */
void row_set_clear(struct row_set *set);

/* Gives back the room for rows that it does not have. */
void row_set_shrink(struct row_set *set);

/* Frees the rows; the set is empty and can be used again. */
void row_set_release(struct row_set *set);

#endif
