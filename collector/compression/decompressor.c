#include "collector/compression/decompressor.h"

#define ZLIB_CONST
#include <assert.h>
#include <limits.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

enum {
    GZIP_MAGIC = 0x8b1f,
    GZIP_WINDOW_BITS = 16 + MAX_WBITS, /* zlib's way to ask for the gzip wrapper */
    XZ_MAGIC = 0x587a37fd,
    STEP_BYTES = 1 << 18,
};

#define XZ_MEMORY_LIMIT_BYTES (UINT64_C(2) << 30)

/* For one call of a library, which lowers the sizes to what it has left unused. */
struct transfer {
    const uint8_t *in;
    size_t in_size;
    uint8_t *out;
    size_t out_size;
};

enum step_result {
    STEP_WITHIN_FRAME,
    STEP_ENDED_FRAME,
    STEP_CORRUPT,
    STEP_NO_MEMORY,
};

enum compression compression_of(const void *bytes, size_t size)
{
    struct cursor cursor = cursor_over(bytes, size);
    uint32_t magic = cursor_u32(&cursor);

    /* pzstd starts with a skippable frame. */
    if (magic == ZSTD_MAGICNUMBER ||
        (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START) {
        return COMPRESSION_ZSTD;
    }
    if (magic == XZ_MAGIC) {
        return COMPRESSION_XZ;
    }
    return (magic & UINT16_MAX) == GZIP_MAGIC ? COMPRESSION_GZIP : COMPRESSION_NONE;
}

static enum step_result step_gzip(struct decompressor *decompressor, struct transfer *transfer)
{
    z_stream *stream = decompressor->stream;

    if (!stream) {
        stream = decompressor->stream = calloc(1, sizeof(*stream));
        if (!stream || inflateInit2(stream, GZIP_WINDOW_BITS) != Z_OK) {
            return STEP_NO_MEMORY;
        }
    }
    stream->next_in = transfer->in;
    stream->avail_in = (uInt)transfer->in_size;
    stream->next_out = transfer->out;
    stream->avail_out = (uInt)transfer->out_size;
    int result = inflate(stream, Z_NO_FLUSH);
    transfer->in_size = stream->avail_in;
    transfer->out_size = stream->avail_out;

    if (result == Z_OK || result == Z_BUF_ERROR) {
        return STEP_WITHIN_FRAME;
    }
    if (result == Z_STREAM_END && inflateReset(stream) == Z_OK) {
        return STEP_ENDED_FRAME;
    }
    return result == Z_MEM_ERROR ? STEP_NO_MEMORY : STEP_CORRUPT;
}

static enum step_result step_xz(struct decompressor *decompressor, struct transfer *transfer)
{
    lzma_stream *stream = decompressor->stream;

    if (!stream && !(stream = decompressor->stream = calloc(1, sizeof(*stream)))) {
        return STEP_NO_MEMORY;
    }
    if (!decompressor->within_frame &&
        lzma_stream_decoder(stream, XZ_MEMORY_LIMIT_BYTES, 0) != LZMA_OK) {
        return STEP_NO_MEMORY;
    }
    stream->next_in = transfer->in;
    stream->avail_in = transfer->in_size;
    stream->next_out = transfer->out;
    stream->avail_out = transfer->out_size;
    lzma_ret result = lzma_code(stream, LZMA_RUN);
    transfer->in_size = stream->avail_in;
    transfer->out_size = stream->avail_out;

    if (result == LZMA_OK || result == LZMA_BUF_ERROR) {
        return STEP_WITHIN_FRAME;
    }
    if (result == LZMA_STREAM_END) {
        return STEP_ENDED_FRAME;
    }
    return result == LZMA_MEM_ERROR ? STEP_NO_MEMORY : STEP_CORRUPT;
}

static enum step_result step_zstd(struct decompressor *decompressor, struct transfer *transfer)
{
    ZSTD_inBuffer in = {.src = transfer->in, .size = transfer->in_size};
    ZSTD_outBuffer out = {.dst = transfer->out, .size = transfer->out_size};

    if (!decompressor->stream && !(decompressor->stream = ZSTD_createDStream())) {
        return STEP_NO_MEMORY;
    }
    size_t result = ZSTD_decompressStream(decompressor->stream, &out, &in);
    transfer->in_size -= in.pos;
    transfer->out_size -= out.pos;

    if (!ZSTD_isError(result)) {
        return result == 0 ? STEP_ENDED_FRAME : STEP_WITHIN_FRAME;
    }
    return ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation ? STEP_NO_MEMORY
                                                                     : STEP_CORRUPT;
}

static const struct codec {
    enum step_result (*step)(struct decompressor *decompressor, struct transfer *transfer);
    const char *damage;
} codecs[] = {
    [COMPRESSION_GZIP] = {step_gzip, "the gzip data is corrupt"},
    [COMPRESSION_XZ] = {step_xz, "the xz data is corrupt"},
    [COMPRESSION_ZSTD] = {step_zstd, "the zstd data is corrupt, or needs a window above 128 MiB"},
};

/* zstd counts calls that get nowhere, and soon takes them for an error. */
static bool can_step(const struct decompressor *decompressor, const struct cursor *packed)
{
    return !decompressor->damage && (cursor_left(packed) > 0 || decompressor->holds_output);
}

/* Never goes past the end of a frame. Adds to `*made`. False when memory runs out. */
static bool step(struct decompressor *decompressor, struct cursor *packed, uint8_t *room,
                 size_t room_size, size_t *made)
{
    const struct codec *codec = &codecs[decompressor->compression];
    struct cursor rest = *packed;
    size_t offered = min_u64(cursor_left(packed), UINT_MAX); /* zlib counts in 32 bits */
    struct transfer transfer = {cursor_bytes(&rest, offered), offered, room, room_size};

    assert(codec->step && room_size <= UINT_MAX);
    enum step_result result = codec->step(decompressor, &transfer);
    if (result == STEP_CORRUPT) {
        decompressor->damage = codec->damage;
    } else if (transfer.in_size < offered || transfer.out_size < room_size) {
        decompressor->within_frame = result != STEP_ENDED_FRAME;
    }
    cursor_skip(packed, offered - transfer.in_size);
    *made += room_size - transfer.out_size;
    decompressor->holds_output = transfer.out_size == 0;
    return result != STEP_NO_MEMORY;
}

bool decompressor_run(struct decompressor *decompressor, struct cursor *packed, void *room,
                      size_t room_size, size_t *made, struct error *error)
{
    *made = 0;
    while (*made < room_size && can_step(decompressor, packed)) {
        if (!step(decompressor, packed, (uint8_t *)room + *made, room_size - *made, made)) {
            return failure_memory(error);
        }
    }
    return true;
}

void decompressor_release(struct decompressor *decompressor)
{
    if (decompressor->compression == COMPRESSION_ZSTD) {
        (void)ZSTD_freeDStream(TAKE(decompressor->stream));
    } else if (decompressor->compression == COMPRESSION_XZ) {
        lzma_end(decompressor->stream);
    } else {
        (void)inflateEnd(decompressor->stream);
    }
    free(decompressor->stream);
    *decompressor = (struct decompressor){0};
}

bool decompressor_read_frame(struct cursor packed, size_t limit, struct buffer *contents)
{
    CLEANUP(decompressor_release)
    struct decompressor decompressor = {.compression = compression_of(packed.bytes, packed.size)};

    while (decompressor.compression != COMPRESSION_NONE && contents->size < limit &&
           can_step(&decompressor, &packed)) {
        size_t size = contents->size;
        uint8_t *room = buffer_extend(contents, STEP_BYTES);

        if (!room || !step(&decompressor, &packed, room, STEP_BYTES, &size)) {
            contents->failed = true;
            return false;
        }
        buffer_truncate(contents, size);
        if (!decompressor.within_frame) {
            return !decompressor.damage;
        }
    }
    return false;
}
