#include "common/util/row_set_sort.h"

#include <string.h>

#include "common/util/array.h"
#include "common/util/key_sort.h"

enum {
    PREFETCHED_ROWS = 16
};

struct sorter {
    const struct row_set *set;
    size_t first;
    uint64_t *rows;
    size_t row_words;
    size_t key_words;
    uint64_t *varying; /* per key word, the bits that are not the same in every row */
    struct indexed_key *keys;
    struct indexed_key *scratch;
    uint32_t *sources; /* of each row; small, since following a cycle waits for each in turn */
};

static uint64_t *row_at(const struct sorter *sorter, size_t index)
{
    return sorter->rows + index * sorter->row_words;
}

static unsigned varying_width(uint64_t varying)
{
    return varying ? (unsigned)(64 - __builtin_clzll(varying) - __builtin_ctzll(varying)) : 0;
}

/* Packs the varying bits of key words [first, end) into one number with the same order. */
static uint64_t pack_key(const struct sorter *sorter, const uint64_t *row, size_t first, size_t end)
{
    uint128 packed = 0;

    for (size_t word = first; word < end; word++) {
        uint64_t varying = sorter->varying[word];

        if (varying) {
            packed <<= varying_width(varying);
            packed |= (row[word] & varying) >> __builtin_ctzll(varying);
        }
    }
    return (uint64_t)packed;
}

/* Orders by as many words as fit in 64 bits, then each run of ties by the words after those. */
static void sort_run(const struct sorter *sorter, struct indexed_key *keys, size_t count,
                     size_t first_word)
{
    size_t end_word = first_word;

    for (unsigned width = 0; end_word < sorter->key_words; end_word++) {
        width += varying_width(sorter->varying[end_word]);
        if (width > 64) {
            break;
        }
    }
    for (size_t i = 0; i < count; i++) {
        keys[i].key = pack_key(sorter, row_at(sorter, keys[i].index), first_word, end_word);
    }
    key_sort(keys, sorter->scratch, count);

    for (size_t start = 0, end = 0; end_word < sorter->key_words && start < count; start = end) {
        while (end < count && keys[end].key == keys[start].key) {
            end++;
        }
        if (end - start > 1) {
            sort_run(sorter, keys + start, end - start, end_word);
        }
    }
}

/* Gives the index that comes after this one in its cycle, and stays at the cycle's start. */
static size_t prefetch_in_cycle(const struct sorter *sorter, size_t index, size_t start)
{
    if (index == start) {
        return start;
    }
    row_set_prefetch_row(sorter->set, sorter->first + index);
    return sorter->sources[index];
}

/* Follows each cycle of the permutation, which needs one spare row rather than a second table. */
static void move_rows(const struct sorter *sorter, size_t count, uint64_t *spare)
{
    size_t row_bytes = sorter->row_words * sizeof(uint64_t);

    for (size_t start = 0; start < count; start++) {
        if (sorter->sources[start] == start) {
            continue;
        }
        memcpy(spare, row_at(sorter, start), row_bytes);
        size_t ahead = sorter->sources[start];
        for (size_t i = 0; i < PREFETCHED_ROWS; i++) {
            ahead = prefetch_in_cycle(sorter, ahead, start);
        }
        for (size_t hole = start; sorter->sources[hole] != hole;) {
            size_t source = sorter->sources[hole];

            ahead = prefetch_in_cycle(sorter, ahead, start);
            memcpy(row_at(sorter, hole), source == start ? spare : row_at(sorter, source),
                   row_bytes);
            sorter->sources[hole] = (uint32_t)hole;
            hole = source;
        }
    }
}

bool row_set_sort(struct row_set *set, size_t first, size_t count, uint32_t *new_index)
{
    if (count == 0) {
        return true;
    }
    struct indexed_key *keys = array_new(2 * count, sizeof(*keys));
    uint64_t *words = array_new(set->key_words + set->row_words, sizeof(*words));
    if (!keys || !words) {
        free(keys);
        free(words);
        return false;
    }
    struct sorter sorter = {
        set,   first, row_set_at(set, first), set->row_words, set->key_words,
        words, keys,  keys + count,           NULL,
    };

    for (size_t i = 0; i < count; i++) {
        const uint64_t *row = row_at(&sorter, i);

        keys[i].index = i;
        for (size_t word = 0; word < set->key_words; word++) {
            sorter.varying[word] |= row[word] ^ sorter.rows[word];
        }
    }
    sort_run(&sorter, keys, count, 0);
    for (size_t i = 0; new_index && i < count; i++) {
        new_index[keys[i].index] = (uint32_t)(first + i);
    }
    sorter.sources = memset(sorter.scratch, 0, count * sizeof(*sorter.sources));
    for (size_t i = 0; i < count; i++) {
        sorter.sources[i] = (uint32_t)keys[i].index;
    }
    move_rows(&sorter, count, words + set->key_words);
    row_set_drop_index(set);
    free(keys);
    free(words);
    return true;
}
