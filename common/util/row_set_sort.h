/* Sorts the rows of a row_set by their keys. */
#ifndef COMMON_UTIL_ROW_SET_SORT_H
#define COMMON_UTIL_ROW_SET_SORT_H

#include "common/util/row_set.h"

/*
 * Sorts rows [first, first + count) in place and drops the index. If `new_index` is not NULL, its
 * entry i receives where row first + i went. False when memory runs out; no row has moved then.
 */
MUST_CHECK bool row_set_sort(struct row_set *set, size_t first, size_t count, uint32_t *new_index);

#endif
