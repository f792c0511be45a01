#include "common/util/array.h"

#include <string.h>

bool array_grow(void *items_address, size_t *capacity, size_t wanted, size_t item_size)
{
    size_t grown = max_u64(max_u64(wanted, 8), *capacity + *capacity / 2);
    void *items;

    memcpy(&items, items_address, sizeof(items));
    items = reallocarray(items, grown, item_size);
    if (!items) {
        return false;
    }
    memcpy(items_address, &items, sizeof(items));
    *capacity = grown;
    return true;
}

void array_sort(void *items, size_t count, size_t item_size,
                int (*compare)(const void *, const void *))
{
    if (count > 1) {
        qsort(items, count, item_size, compare);
    }
}

void *array_new(size_t count, size_t item_size)
{
    return calloc(count ? count : 1, item_size);
}

static int compare_strings(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void string_list_sort_unique(string_list *list)
{
    size_t kept = 0;

    ARRAY_SORT(list, compare_strings);
    for (size_t i = 0; i < list->count; i++) {
        if (kept == 0 || strcmp(list->items[kept - 1], list->items[i]) != 0) {
            list->items[kept++] = list->items[i];
        }
    }
    list->count = kept;
}
