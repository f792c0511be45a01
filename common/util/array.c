#include "common/util/array.h"

#include <string.h>
#include <sys/mman.h>

enum {
    HUGE_PAGE_BYTES = 2 << 20,
    ALLOCATOR_OVERHEAD_BYTES = 64,
    /* A larger array is moved by its page tables, and so is never in memory twice. */
    LARGEST_COPIED_BYTES = 8 << 20,
};

/* A large table otherwise spends much of its time in page faults and page-table walks. */
static void prefer_huge_pages(char *bytes, size_t size)
{
    if (bytes && size >= HUGE_PAGE_BYTES) {
        size_t before = (uintptr_t)bytes % (size_t)getpagesize();

        (void)madvise(bytes - before, before + size, MADV_HUGEPAGE);
    }
}

/* The kernel aligns a mapping for huge pages only if its size is a multiple of theirs. */
static size_t fill_huge_pages(size_t count, size_t item_size)
{
    size_t size;

    if (__builtin_mul_overflow(count, item_size, &size) || size < HUGE_PAGE_BYTES ||
        size > SIZE_MAX / 2) {
        return count;
    }
    size_t pages = (size + ALLOCATOR_OVERHEAD_BYTES + HUGE_PAGE_BYTES - 1) / HUGE_PAGE_BYTES;
    return (pages * HUGE_PAGE_BYTES - ALLOCATOR_OVERHEAD_BYTES) / item_size;
}

/*
 * malloc writes its header, and realloc the items, before there is a chance to ask for huge pages.
 * In a middling array that would leave few of them, so it starts on a page of its own.
 */
static bool suits_own_pages(size_t count, size_t item_size)
{
    return count <= LARGEST_COPIED_BYTES / item_size && count * item_size > HUGE_PAGE_BYTES;
}

static void *allocate_own_pages(size_t size)
{
    size_t whole_size = (size + HUGE_PAGE_BYTES - 1) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES;
    void *items = aligned_alloc(HUGE_PAGE_BYTES, whole_size);

    prefer_huge_pages(items, whole_size);
    return items;
}

static void *reallocate(void *items, size_t old_count, size_t count, size_t item_size)
{
    if (!suits_own_pages(count, item_size)) {
        items = reallocarray(items, count, item_size);
        prefer_huge_pages(items, count * item_size);
        return items;
    }
    void *moved = allocate_own_pages(count * item_size);
    if (moved && items) {
        memcpy(moved, items, old_count * item_size);
        free(items);
    }
    return moved;
}

bool array_grow(void *items_address, size_t *capacity, size_t wanted, size_t item_size)
{
    size_t more = *capacity * item_size < HUGE_PAGE_BYTES ? *capacity : *capacity / 2;
    size_t grown = fill_huge_pages(max_u64(max_u64(wanted, 8), *capacity + more), item_size);
    void *items;

    memcpy(&items, items_address, sizeof(items));
    items = reallocate(items, *capacity, grown, item_size);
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
    size_t size;

    if (__builtin_mul_overflow(count ? count : 1, item_size, &size)) {
        return NULL;
    }
    size = fill_huge_pages(size, 1);

    void *items = calloc(size, 1);
    prefer_huge_pages(items, size);
    return items;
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
