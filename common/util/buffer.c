#include "common/util/buffer.h"

#include <stdio.h>
#include <string.h>

#include "common/util/array.h"

bool buffer_grow(struct buffer *buffer, size_t size)
{
    buffer->failed = buffer->failed || size >= SIZE_MAX - buffer->size ||
                     !array_reserve(&buffer->bytes, &buffer->capacity, buffer->size + size + 1, 1);
    return !buffer->failed;
}

void buffer_append_le(struct buffer *buffer, uint64_t value, size_t width_bytes)
{
    uint8_t *added = buffer_extend(buffer, width_bytes);

    for (size_t i = 0; added && i < width_bytes; i++) {
        added[i] = (uint8_t)value;
        value >>= 8;
    }
}

void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments)
{
    char scratch[256];
    va_list again;

    va_copy(again, arguments);
    int length = vsnprintf(scratch, sizeof(scratch), format, arguments);
    if (length < 0) {
        buffer->failed = true;
    } else if ((size_t)length < sizeof(scratch)) {
        buffer_append(buffer, scratch, (size_t)length);
    } else {
        uint8_t *added = buffer_extend(buffer, (size_t)length);

        if (added) {
            (void)vsnprintf((char *)added, (size_t)length + 1, format, again);
        }
    }
    va_end(again);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    buffer_vprintf(buffer, format, arguments);
    va_end(arguments);
}

const char *buffer_text(const struct buffer *buffer)
{
    return buffer->bytes ? (const char *)buffer->bytes : "";
}

bool buffer_check(const struct buffer *buffer, struct error *error)
{
    return !buffer->failed || failure_memory(error);
}

void buffer_release(struct buffer *buffer)
{
    free(buffer->bytes);
    *buffer = (struct buffer){0};
}
