/*
 * The bounds-checked cursor through which all untrusted bytes are read.
 *
 * A read past the end yields zero, does not advance, and sets `overrun`, which is sticky: decode a
 * whole structure, then check once. The cursor borrows its bytes.
 */
#ifndef COMMON_UTIL_CURSOR_H
#define COMMON_UTIL_CURSOR_H

#include <endian.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct cursor {
    const uint8_t *bytes;
    size_t size;
    size_t position;
    bool big_endian;
    bool overrun;
};

/* A little-endian cursor; set `big_endian` afterwards where the input is. */
static inline struct cursor cursor_over(const void *bytes, size_t size)
{
    return (struct cursor){.bytes = bytes ? bytes : (const void *)"", .size = bytes ? size : 0};
}

static inline size_t cursor_left(const struct cursor *cursor)
{
    return cursor->size - cursor->position;
}

/* Borrows the next `size` bytes, or returns NULL. */
static inline const uint8_t *cursor_bytes(struct cursor *cursor, uint64_t size)
{
    if (__builtin_expect(size > cursor_left(cursor), 0)) {
        cursor->overrun = true;
        return NULL;
    }
    cursor->position += size;
    return cursor->bytes + cursor->position - size;
}

/* As cursor_bytes for `count` items, where the product may overflow. */
static inline const uint8_t *cursor_items(struct cursor *cursor, uint64_t count, size_t item_size)
{
    uint64_t size;

    return cursor_bytes(cursor,
                        __builtin_mul_overflow(count, item_size, &size) ? UINT64_MAX : size);
}

static inline void cursor_skip(struct cursor *cursor, uint64_t size)
{
    (void)cursor_bytes(cursor, size);
}

static inline void cursor_seek(struct cursor *cursor, uint64_t position)
{
    if (position > cursor->size) {
        cursor->overrun = true;
    } else {
        cursor->position = position;
    }
}

/* Consumes `size` bytes and returns a cursor over them alone. An overrun marks both. */
static inline struct cursor cursor_slice(struct cursor *cursor, uint64_t size)
{
    const uint8_t *bytes = cursor_bytes(cursor, size);

    return (struct cursor){.bytes = bytes ? bytes : (const void *)"",
                           .size = bytes ? size : 0,
                           .big_endian = cursor->big_endian,
                           .overrun = !bytes};
}

/* Copies `size` bytes out, or zeros. */
static inline void cursor_copy(struct cursor *cursor, void *destination, size_t size)
{
    if (__builtin_expect(size > cursor_left(cursor), 0)) {
        cursor->overrun = true;
        memset(destination, 0, size);
    } else if (size > 0) {
        memcpy(destination, cursor->bytes + cursor->position, size);
        cursor->position += size;
    }
}

static inline uint8_t cursor_u8(struct cursor *cursor)
{
    uint8_t value;

    cursor_copy(cursor, &value, sizeof(value));
    return value;
}

static inline uint16_t cursor_u16(struct cursor *cursor)
{
    uint16_t value;

    cursor_copy(cursor, &value, sizeof(value));
    return cursor->big_endian ? be16toh(value) : le16toh(value);
}

static inline uint32_t cursor_u32(struct cursor *cursor)
{
    uint32_t value;

    cursor_copy(cursor, &value, sizeof(value));
    return cursor->big_endian ? be32toh(value) : le32toh(value);
}

static inline uint64_t cursor_u64(struct cursor *cursor)
{
    uint64_t value;

    cursor_copy(cursor, &value, sizeof(value));
    return cursor->big_endian ? be64toh(value) : le64toh(value);
}

/*
 * Consumes text up to and including `delimiter`, or to the end if there is none. Returns it
 * borrowed and not terminated, with its length, which leaves the delimiter out.
 */
static inline const char *cursor_until(struct cursor *cursor, char delimiter, size_t *length)
{
    const uint8_t *start = cursor->bytes + cursor->position;
    const uint8_t *found = memchr(start, delimiter, cursor_left(cursor));

    *length = found ? (size_t)(found - start) : cursor_left(cursor);
    cursor->position += *length + (found ? 1 : 0);
    return (const char *)start;
}

#endif
