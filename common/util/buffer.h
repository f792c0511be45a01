/*
 * Growable bytes or text. Running out of memory is sticky: append freely, then check `failed`
 * once. Starts zeroed. The contents are always followed by a NUL that `size` does not count.
 */
#ifndef COMMON_UTIL_BUFFER_H
#define COMMON_UTIL_BUFFER_H

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "common/util/error.h"

struct buffer {
    uint8_t *bytes; /* owned; NULL until something is appended */
    size_t size;
    size_t capacity;
    bool failed;
};

/* Makes room for `size` more bytes. */
MUST_CHECK bool buffer_grow(struct buffer *buffer, size_t size);

/* Grows by `size` bytes for the caller to fill. NULL when memory runs out. */
static inline uint8_t *buffer_extend(struct buffer *buffer, size_t size)
{
    bool has_room = !buffer->failed && size < buffer->capacity - buffer->size;

    if (!has_room && !buffer_grow(buffer, size)) {
        return NULL;
    }
    uint8_t *added = buffer->bytes + buffer->size;
    buffer->size += size;
    added[size] = 0;
    return added;
}

static inline void buffer_append(struct buffer *buffer, const void *bytes, size_t size)
{
    uint8_t *added = buffer_extend(buffer, size);

    if (added && size) {
        memcpy(added, bytes, size);
    }
}

static inline void buffer_append_text(struct buffer *buffer, const char *text)
{
    buffer_append(buffer, text, strlen(text));
}

static inline void buffer_append_repeated(struct buffer *buffer, char character, size_t count)
{
    uint8_t *added = buffer_extend(buffer, count);

    if (added && count) {
        memset(added, character, count);
    }
}

void buffer_append_le(struct buffer *buffer, uint64_t value, size_t width_bytes);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);
void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

/* Drops all but the first `size` bytes. */
static inline void buffer_truncate(struct buffer *buffer, size_t size)
{
    if (buffer->bytes && size < buffer->size) {
        buffer->size = size;
        buffer->bytes[size] = 0;
    }
}

/* The contents as a string, borrowed until the next change. Never NULL. */
const char *buffer_text(const struct buffer *buffer);

/* Turns `failed` into an error. */
MUST_CHECK bool buffer_check(const struct buffer *buffer, struct error *error);

void buffer_release(struct buffer *buffer);

#endif
