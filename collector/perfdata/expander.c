#include "collector/perfdata/expander.h"

#define ZLIB_CONST
#include <limits.h>
#include <zlib.h>
#include <zstd.h>

enum {
    GZIP_MAGIC = 0x8b1f,
    GZIP_WINDOW_BITS = 16 + MAX_WBITS, /* zlib's way to ask for the gzip wrapper */
};

enum packing packing_of(const void *bytes, size_t size)
{
    struct cursor cursor = cursor_over(bytes, size);
    uint32_t magic = cursor_u32(&cursor);

    /* pzstd starts with a skippable frame. */
    if (magic == ZSTD_MAGICNUMBER ||
        (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START) {
        return PACKING_ZSTD;
    }
    return (magic & UINT16_MAX) == GZIP_MAGIC ? PACKING_GZIP : PACKING_NONE;
}

bool expander_start(struct expander *expander, enum packing packing)
{
    *expander = (struct expander){.packing = packing};
    if (packing == PACKING_ZSTD) {
        expander->decoder = ZSTD_createDStream();
        return expander->decoder;
    }
    z_stream *stream = calloc(1, sizeof(*stream));
    if (!stream || inflateInit2(stream, GZIP_WINDOW_BITS) != Z_OK) {
        free(stream);
        return false;
    }
    expander->decoder = stream;
    return true;
}

static size_t step_zstd(struct expander *expander, struct cursor *packed, void *room,
                        size_t room_size)
{
    struct cursor rest = *packed;
    size_t size = cursor_left(packed);
    ZSTD_inBuffer in = {.src = cursor_bytes(&rest, size), .size = size};
    ZSTD_outBuffer out = {.dst = room, .size = room_size};
    size_t result = ZSTD_decompressStream(expander->decoder, &out, &in);

    if (ZSTD_isError(result)) {
        expander->damage = "the zstd data is corrupt, or needs a window above 128 MiB";
    } else if (in.pos > 0 || out.pos > 0) {
        expander->within_frame = result != 0;
    }
    cursor_skip(packed, in.pos);
    return out.pos;
}

static size_t step_gzip(struct expander *expander, struct cursor *packed, void *room,
                        size_t room_size)
{
    z_stream *stream = expander->decoder;
    struct cursor rest = *packed;
    uInt in_size = (uInt)min_u64(cursor_left(packed), UINT_MAX);
    uInt out_size = (uInt)min_u64(room_size, UINT_MAX);

    stream->next_in = cursor_bytes(&rest, in_size);
    stream->avail_in = in_size;
    stream->next_out = room;
    stream->avail_out = out_size;
    int result = inflate(stream, Z_NO_FLUSH);
    cursor_skip(packed, in_size - stream->avail_in);
    size_t made = out_size - stream->avail_out;

    if (result == Z_OK) {
        expander->within_frame = true;
    } else if (result == Z_STREAM_END && inflateReset(stream) == Z_OK) {
        expander->within_frame = false;
    } else if (result != Z_BUF_ERROR) {
        expander->damage = "the gzip data is corrupt";
    }
    return made;
}

size_t expander_run(struct expander *expander, struct cursor *packed, void *room, size_t room_size)
{
    size_t made = 0;

    /* zstd counts calls that get nowhere, and soon takes them for an error. */
    while (!expander->damage && made < room_size &&
           (cursor_left(packed) > 0 || expander->holds_output)) {
        uint8_t *free_room = (uint8_t *)room + made;

        made += expander->packing == PACKING_ZSTD
                    ? step_zstd(expander, packed, free_room, room_size - made)
                    : step_gzip(expander, packed, free_room, room_size - made);
        expander->holds_output = made == room_size;
    }
    return made;
}

void expander_release(struct expander *expander)
{
    if (expander->packing == PACKING_ZSTD) {
        (void)ZSTD_freeDStream(expander->decoder);
    } else if (expander->decoder) {
        (void)inflateEnd(expander->decoder);
        free(expander->decoder);
    }
    *expander = (struct expander){0};
}
