/* A stable radix sort of (key, index) pairs, for ordering large arrays by an integer. */
#ifndef COMMON_UTIL_KEY_SORT_H
#define COMMON_UTIL_KEY_SORT_H

#include "common/util/basics.h"

struct indexed_key {
    uint64_t key;
    size_t index;
};

/* `scratch` has room for as many entries as `keys`. */
void key_sort(struct indexed_key *keys, struct indexed_key *scratch, size_t count);

#endif
