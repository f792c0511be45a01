/*
 * Growable arrays. A struct of the shape `ARRAY_OF(type)` starts zeroed, owns `items`, and is
 * released with free(array.items). Growing moves the items.
 */
#ifndef COMMON_UTIL_ARRAY_H
#define COMMON_UTIL_ARRAY_H

#include "common/util/basics.h"
#include "common/util/error.h"

#define ARRAY_OF(type)           \
    struct {                     \
        __typeof__(type) *items; \
        size_t count;            \
        size_t capacity;         \
    }

/* Frees the items of a local ARRAY_OF when it goes out of scope. */
#define AUTO_ARRAY CLEANUP(free_pointer_at)

/* Makes room for `wanted` items in all. False when memory runs out; the array is then unchanged. */
#define ARRAY_RESERVE(array, wanted) \
    array_reserve(&(array)->items, &(array)->capacity, wanted, sizeof(__typeof__(*(array)->items)))

/* Appends a copy of the value. False when memory runs out. */
#define ARRAY_PUSH(array, ...)                   \
    (ARRAY_RESERVE(array, (array)->count + 1) && \
     ((array)->items[(array)->count++] = (__VA_ARGS__), true))

/* Sorts with a qsort comparator; safe on an empty array. */
#define ARRAY_SORT(array, compare) \
    array_sort((array)->items, (array)->count, sizeof(__typeof__(*(array)->items)), compare)

/* Of items that are sorted by a uint64_t field, how many have it at or below the value. */
#define ARRAY_COUNT_UP_TO(items, count, field, value) \
    array_count_up_to(items, count, sizeof(*(items)), offsetof(__typeof__(*(items)), field), value)

/* Borrowed strings in an owned array. */
typedef ARRAY_OF(const char *) string_list;

void string_list_sort_unique(string_list *list);

MUST_CHECK bool array_grow(void *items_address, size_t *capacity, size_t wanted, size_t item_size);

MUST_CHECK static inline bool array_reserve(void *items_address, size_t *capacity, size_t wanted,
                                            size_t item_size)
{
    return wanted <= *capacity || array_grow(items_address, capacity, wanted, item_size);
}

static inline size_t array_count_up_to(const void *items, size_t count, size_t item_size,
                                       size_t field_offset, uint64_t value)
{
    size_t low = 0;

    /* Written so that it needs no branch on the comparison, which cannot be predicted. */
    for (size_t left = count; left > 0; left /= 2) {
        const char *middle = (const char *)items + (low + left / 2) * item_size;

        low += *(const uint64_t *)(middle + field_offset) <= value ? left - left / 2 : 0;
    }
    return low;
}

void array_sort(void *items, size_t count, size_t item_size,
                int (*compare)(const void *, const void *));

/* calloc that also succeeds for no items, so that NULL always means failure. */
void *array_new(size_t count, size_t item_size);

#endif
