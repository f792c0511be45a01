/* Memory for records with one lifetime: allocated piecemeal, released together, never moved. */
#ifndef COMMON_UTIL_ARENA_H
#define COMMON_UTIL_ARENA_H

#include <stdarg.h>
#include <stddef.h>

#include "common/util/error.h"

/* Starts zeroed. */
struct arena {
    struct arena_block *newest;
};

/* Each returns memory that the arena owns, or NULL when memory runs out. */
void *arena_alloc(struct arena *arena, size_t count, size_t item_size); /* zeroed */
char *arena_strndup(struct arena *arena, const char *text, size_t length);
char *arena_strdup(struct arena *arena, const char *text);
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2);
char *arena_vprintf(struct arena *arena, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

/* Frees everything; the arena can be used again. */
void arena_release(struct arena *arena);

#endif
