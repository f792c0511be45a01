#include "common/util/arena.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "common/util/array.h"

enum {
    FIRST_BLOCK_BYTES = 4096,
    LARGEST_BLOCK_BYTES = 8 << 20,
    /* Left for the block's and the allocator's headers, so that a block fills whole pages. */
    OVERHEAD_BYTES = 128,
};

struct arena_block {
    struct arena_block *older;
    size_t used;
    size_t size;
    alignas(max_align_t) char bytes[];
};

static void *take_bytes(struct arena *arena, size_t size, size_t alignment)
{
    struct arena_block *block = arena->newest;
    size_t start = block ? (block->used + alignment - 1) & ~(alignment - 1) : 0;

    if (size > SIZE_MAX / 2) {
        return NULL;
    }
    if (!block || start + size > block->size) {
        size_t usual = block ? min_u64(2 * (block->size + OVERHEAD_BYTES), LARGEST_BLOCK_BYTES)
                             : FIRST_BLOCK_BYTES;
        size_t block_size = max_u64(size, usual - OVERHEAD_BYTES);

        block = array_new(1, sizeof(*block) + block_size);
        if (!block) {
            return NULL;
        }
        block->older = arena->newest;
        block->size = block_size;
        arena->newest = block;
        start = 0;
    }
    block->used = start + size;
    return block->bytes + start;
}

void *arena_alloc(struct arena *arena, size_t count, size_t item_size)
{
    size_t size;

    if (__builtin_mul_overflow(count, item_size, &size)) {
        return NULL;
    }
    return take_bytes(arena, size, alignof(max_align_t));
}

char *arena_strndup(struct arena *arena, const char *text, size_t length)
{
    char *copy = length < SIZE_MAX ? take_bytes(arena, length + 1, 1) : NULL;

    if (copy && length) {
        memcpy(copy, text, length);
    }
    return copy;
}

char *arena_strdup(struct arena *arena, const char *text)
{
    return arena_strndup(arena, text, strlen(text));
}

char *arena_vprintf(struct arena *arena, const char *format, va_list arguments)
{
    char scratch[256];
    va_list again;

    va_copy(again, arguments);
    int length = vsnprintf(scratch, sizeof(scratch), format, arguments);
    char *text = length < 0 ? NULL : take_bytes(arena, (size_t)length + 1, 1);

    if (text && (size_t)length < sizeof(scratch)) {
        memcpy(text, scratch, (size_t)length);
    } else if (text) {
        (void)vsnprintf(text, (size_t)length + 1, format, again);
    }
    va_end(again);
    return text;
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = arena_vprintf(arena, format, arguments);
    va_end(arguments);
    return text;
}

void arena_release(struct arena *arena)
{
    while (arena->newest) {
        struct arena_block *block = arena->newest;

        arena->newest = block->older;
        free(block);
    }
}
