#include "common/util/key_sort.h"

#include <string.h>

enum {
    DIGIT_BITS = 8,
    DIGIT_VALUES = 1 << DIGIT_BITS,
    INSERTION_LIMIT = 48
};

static void insertion_sort(struct indexed_key *keys, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        struct indexed_key moving = keys[i];
        size_t at = i;

        for (; at > 0 && keys[at - 1].key > moving.key; at--) {
            keys[at] = keys[at - 1];
        }
        keys[at] = moving;
    }
}

static void sort_by_digit(const struct indexed_key *from, struct indexed_key *to, size_t count,
                          unsigned shift)
{
    size_t next[DIGIT_VALUES] = {0};
    size_t total = 0;

    for (size_t i = 0; i < count; i++) {
        next[from[i].key >> shift & (DIGIT_VALUES - 1)]++;
    }
    for (size_t digit = 0; digit < DIGIT_VALUES; digit++) {
        size_t size = next[digit];

        next[digit] = total;
        total += size;
    }
    for (size_t i = 0; i < count; i++) {
        to[next[from[i].key >> shift & (DIGIT_VALUES - 1)]++] = from[i];
    }
}

void key_sort(struct indexed_key *keys, struct indexed_key *scratch, size_t count)
{
    if (count <= INSERTION_LIMIT) {
        insertion_sort(keys, count);
        return;
    }
    uint64_t varying = 0;
    bool sorted = true;
    for (size_t i = 1; i < count; i++) {
        varying |= keys[i].key ^ keys[0].key;
        sorted &= keys[i - 1].key <= keys[i].key;
    }

    struct indexed_key *from = keys;
    struct indexed_key *to = scratch;
    while (!sorted && varying) {
        unsigned shift = (unsigned)__builtin_ctzll(varying);
        struct indexed_key *spent = from;

        sort_by_digit(from, to, count, shift);
        varying &= ~((uint64_t)(DIGIT_VALUES - 1) << shift);
        from = to;
        to = spent;
    }
    if (from != keys) {
        memcpy(keys, from, count * sizeof(*keys));
    }
}
