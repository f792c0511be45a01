#include "common/util/row_set.h"

#include <assert.h>
#include <string.h>

#include "common/util/array.h"

enum {
    FEWEST_SLOTS = 2 * ROW_SET_BATCH,
    WIDE_KEY_WORDS = 8, /* a shorter key and the first values lie in two cache lines */
};

static ALWAYS_INLINE uint32_t hash_key(const uint64_t *key, size_t words)
{
    const uint64_t golden = 0x9e3779b97f4a7c15;
    uint64_t sum = 0;

    /* The rotation brings a word's upper bits down, where the next product spreads them. */
#pragma GCC unroll 8
    for (size_t i = 0; i < words; i++) {
        sum = ((sum << 29 | sum >> 35) + key[i]) * golden;
    }
    return (uint32_t)((sum ^ sum >> 32) * golden >> 32);
}

static ALWAYS_INLINE bool same_key(const uint64_t *a, const uint64_t *b, size_t words)
{
    uint64_t difference = 0;

#pragma GCC unroll 8
    for (size_t i = 0; i < words; i++) {
        difference |= a[i] ^ b[i];
    }
    return difference == 0;
}

/* The slot that holds the key, or the free one where it belongs. */
static ALWAYS_INLINE uint64_t *probe(const struct row_set *set, const uint64_t *key,
                                     size_t key_words, uint32_t hash)
{
    size_t mask = set->slot_count - 1;

    for (size_t at = hash & mask;; at = (at + 1) & mask) {
        uint64_t slot = set->slots[at];

        if (slot == 0 ||
            (slot >> 32 == hash && same_key(row_set_at(set, (uint32_t)slot - 1), key, key_words))) {
            return &set->slots[at];
        }
    }
}

static void place(uint64_t *slots, size_t slot_count, uint64_t slot)
{
    size_t at = (slot >> 32) & (slot_count - 1);

    while (slots[at]) {
        at = (at + 1) & (slot_count - 1);
    }
    slots[at] = slot;
}

/* Keeps the index at most half full, with room for a batch more. */
static bool grow_slots(struct row_set *set, size_t row_count)
{
    size_t slot_count = max_u64(set->slot_count, FEWEST_SLOTS);

    while (slot_count < 2 * row_count + ROW_SET_BATCH + 1) {
        slot_count *= 2;
    }
    if (slot_count == set->slot_count) {
        return true;
    }
    /* Written before it is read, or the kernel would map each page twice. */
    uint64_t *slots = NULL;
    size_t capacity = 0;
    if (!array_reserve(&slots, &capacity, slot_count, sizeof(*slots))) {
        return false;
    }
    memset(slots, 0, slot_count * sizeof(*slots));
    for (size_t i = 0; i < set->slot_count; i++) {
        if (set->slots[i]) {
            place(slots, slot_count, set->slots[i]);
        }
    }
    free(set->slots);
    set->slots = slots;
    set->slot_count = slot_count;
    return true;
}

bool row_set_build_index(struct row_set *set)
{
    assert(set->key_words <= set->row_words && set->indexed <= set->count);
    if (!grow_slots(set, set->count)) {
        return false;
    }
    while (set->indexed < set->count) {
        size_t count = min_u64(set->count - set->indexed, ROW_SET_BATCH);
        uint64_t hashes[ROW_SET_BATCH];

        for (size_t i = 0; i < count; i++) {
            hashes[i] = hash_key(row_set_at(set, set->indexed + i), set->key_words);
            prefetch(&set->slots[hashes[i] & (set->slot_count - 1)]);
        }
        for (size_t i = 0; i < count; i++) {
            place(set->slots, set->slot_count, hashes[i] << 32 | ++set->indexed);
        }
    }
    return true;
}

bool row_set_reserve(struct row_set *set, size_t count)
{
    return count <= ROW_SET_LIMIT &&
           array_reserve(&set->words, &set->capacity, count, set->row_words * sizeof(uint64_t)) &&
           grow_slots(set, count);
}

static ALWAYS_INLINE void *extend(struct row_set *set, size_t count)
{
    size_t row_bytes = set->row_words * sizeof(uint64_t);

    if (count > ROW_SET_LIMIT - set->count ||
        !array_reserve(&set->words, &set->capacity, max_u64(set->count + count, 1), row_bytes)) {
        return NULL;
    }
    void *rows = row_set_at(set, set->count);
    set->count += count;
    return rows;
}

void *row_set_extend(struct row_set *set, size_t count)
{
    return extend(set, count);
}

void *row_set_append(struct row_set *set, size_t count)
{
    void *rows = row_set_extend(set, count);

    return rows ? memset(rows, 0, count * set->row_words * sizeof(uint64_t)) : NULL;
}

static bool prepare_index(struct row_set *set)
{
    bool ready = set->indexed == set->count && 2 * set->count + ROW_SET_BATCH < set->slot_count;

    return ready || row_set_build_index(set);
}

/* The row's index plus one, or 0 on failure. */
static ALWAYS_INLINE uint32_t upsert_hashed(struct row_set *set, const uint64_t *key,
                                            size_t key_words, uint32_t hash)
{
    uint64_t *slot = probe(set, key, key_words, hash);

    if (*slot == 0) {
        uint64_t *row = extend(set, 1);

        if (!row) {
            return 0;
        }
        memcpy(row, key, key_words * sizeof(*row));
        memset(row + key_words, 0, (set->row_words - key_words) * sizeof(*row));
        set->indexed = set->count;
        *slot = (uint64_t)hash << 32 | set->count;
    }
    return (uint32_t)*slot;
}

static ALWAYS_INLINE void *upsert(struct row_set *set, const uint64_t *key, size_t key_words)
{
    uint32_t found = upsert_hashed(set, key, key_words, hash_key(key, key_words));

    return found ? row_set_at(set, found - 1) : NULL;
}

void *row_set_upsert(struct row_set *set, const void *key)
{
    if (!prepare_index(set)) {
        return NULL;
    }
    switch (set->key_words) {
    case 2:
        return upsert(set, key, 2);
    case 4:
        return upsert(set, key, 4);
    case 6:
        return upsert(set, key, 6);
    default:
        return upsert(set, key, set->key_words);
    }
}

/* The row that probably has this hash, plus one, or 0. No branch here depends on memory. */
static ALWAYS_INLINE uint32_t guess_row(const uint64_t *slots, size_t mask, uint32_t hash)
{
    uint64_t nearest = UINT64_MAX;

    /* A slot with this hash leaves only its row, which is less than any other leaves. */
#pragma GCC unroll 3
    for (size_t step = 0; step < 3; step++) {
        nearest = min_u64(nearest, slots[(hash + step) & mask] ^ (uint64_t)hash << 32);
    }
    return nearest >> 32 ? 0 : (uint32_t)nearest;
}

/* Gives each key's hash and guessed row, and starts to fetch that row. */
static ALWAYS_INLINE void guess_batch(const struct row_set *set, const uint64_t *keys,
                                      size_t key_words, size_t stride_words, size_t count,
                                      uint32_t *hashes, uint32_t *indexes)
{
    const struct row_set held = *set;
    size_t mask = held.slot_count - 1;
    size_t last_word = min_u64(held.row_words - 1, key_words + 2);

    for (size_t i = 0; i < count; i++) {
        hashes[i] = hash_key(keys + i * stride_words, key_words);
        prefetch(&held.slots[hashes[i] & mask]);
    }
    for (size_t i = 0; i < count; i++) {
        indexes[i] = guess_row(held.slots, mask, hashes[i]);
    }
    for (size_t i = 0; held.count && i < count; i++) {
        size_t index = indexes[i] - (indexes[i] != 0);

        if (key_words >= WIDE_KEY_WORDS) {
            row_set_prefetch_row(&held, index);
        } else {
            prefetch(row_set_at(&held, index));
            prefetch((const uint64_t *)row_set_at(&held, index) + last_word);
        }
    }
}

void row_set_prefetch(const struct row_set *set, const void *keys, size_t stride_words,
                      size_t count)
{
    uint32_t hashes[ROW_SET_BATCH];
    uint32_t indexes[ROW_SET_BATCH];

    if (set->indexed) {
        guess_batch(set, keys, set->key_words, stride_words, min_u64(count, ROW_SET_BATCH), hashes,
                    indexes);
    }
}

static ALWAYS_INLINE bool upsert_batch(struct row_set *set, const uint64_t *keys, size_t key_words,
                                       size_t stride_words, size_t count, uint32_t *indexes)
{
    uint32_t hashes[ROW_SET_BATCH];

    guess_batch(set, keys, key_words, stride_words, count, hashes, indexes);
    for (size_t i = 0; i < count; i++) {
        const uint64_t *key = keys + i * stride_words;

        if (!indexes[i] || !same_key(row_set_at(set, indexes[i] - 1), key, key_words)) {
            indexes[i] = upsert_hashed(set, key, key_words, hashes[i]);
        }
        if (indexes[i]-- == 0) {
            return false;
        }
    }
    return true;
}

bool row_set_upsert_batch(struct row_set *set, const void *keys, size_t stride_words, size_t count,
                          uint32_t *indexes)
{
    assert(count <= ROW_SET_BATCH);
    if (!prepare_index(set)) {
        return false;
    }
    switch (set->key_words) {
    case 1:
        return upsert_batch(set, keys, 1, stride_words, count, indexes);
    case 2:
        return upsert_batch(set, keys, 2, stride_words, count, indexes);
    case 3:
        return upsert_batch(set, keys, 3, stride_words, count, indexes);
    case 4:
        return upsert_batch(set, keys, 4, stride_words, count, indexes);
    case 8:
        return upsert_batch(set, keys, 8, stride_words, count, indexes);
    default:
        return upsert_batch(set, keys, set->key_words, stride_words, count, indexes);
    }
}

void *row_set_find(const struct row_set *set, const void *key)
{
    if (set->indexed == 0) {
        return NULL;
    }
    uint64_t slot = set->key_words == 2
                        ? *probe(set, key, 2, hash_key(key, 2))
                        : *probe(set, key, set->key_words, hash_key(key, set->key_words));
    return slot ? row_set_at(set, (uint32_t)slot - 1) : NULL;
}

void row_set_drop_index(struct row_set *set)
{
    free(set->slots);
    set->slots = NULL;
    set->slot_count = 0;
    set->indexed = 0;
}

void row_set_clear(struct row_set *set)
{
    /* Wiping an index that an earlier, larger use left behind would cost more than these rows. */
    if (set->slot_count > 16 * set->count + 4 * (size_t)FEWEST_SLOTS) {
        row_set_drop_index(set);
    } else if (set->indexed) {
        memset(set->slots, 0, set->slot_count * sizeof(*set->slots));
    }
    set->count = 0;
    set->indexed = 0;
}

void row_set_shrink(struct row_set *set)
{
    uint64_t *words =
        set->count ? reallocarray(set->words, set->count, set->row_words * sizeof(*words)) : NULL;

    if (words) {
        set->words = words;
        set->capacity = set->count;
    }
}

void row_set_release(struct row_set *set)
{
    free(set->words);
    free(set->slots);
    *set = row_set_empty(set->key_words, set->row_words);
}
