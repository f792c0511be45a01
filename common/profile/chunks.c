#include "common/profile/chunks.h"

#include <assert.h>
#include <xxhash.h>
#include <zstd_errors.h>

static const char magic[PROFILE_MAGIC_BYTES] = {'\x89', 'H', 'I', 'T', 'M', 'A', 'P', '\n'};

enum {
    FAST_LEVEL = 1,
    THOROUGH_LEVEL = 9,
    CHUNK_HEAD_BYTES = 12,
    CHECKSUM_BYTES = 8,
    DEPTH_LIMIT = 2, /* the later tables of a profile that a summary encloses */
    /* A shorter stretch does not earn back the entropy tables of a block of its own. */
    SHORTEST_BLOCK_BYTES = 512,
    BLOCK_OVERHEAD_BYTES = 64,
};

bool profile_sniff(const void *bytes, size_t size)
{
    return size >= sizeof(magic) && memcmp(bytes, magic, sizeof(magic)) == 0;
}

uint32_t profile_required_format(const void *bytes, size_t size)
{
    struct cursor cursor = cursor_over(bytes, size);

    cursor_skip(&cursor, sizeof(magic));
    return profile_sniff(bytes, size) ? cursor_u32(&cursor) : 0;
}

bool chunk_writer_start(struct chunk_writer *writer, uint32_t required_format,
                        enum compression_effort effort, struct buffer *out, struct error *error)
{
    int level = effort == COMPRESS_FAST ? FAST_LEVEL : THOROUGH_LEVEL;

    *writer = (struct chunk_writer){out, ZSTD_createCCtx(), required_format};
    if (!writer->compressor ||
        ZSTD_isError(ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_compressionLevel, level))) {
        return failure_memory(error);
    }
    buffer_append(out, magic, sizeof(magic));
    buffer_append_le(out, required_format, 4);
    return buffer_check(out, error);
}

static bool compress(ZSTD_CCtx *compressor, const struct buffer *payload,
                     const struct chunk_hints *hints, ZSTD_outBuffer *output)
{
    const struct buffer *prefix = hints->prefix;
    const size_t *breaks = hints->breaks;
    ZSTD_inBuffer input = {.src = buffer_text(payload)};

    if (ZSTD_isError(ZSTD_CCtx_setPledgedSrcSize(compressor, payload->size)) ||
        (prefix && ZSTD_isError(ZSTD_CCtx_refPrefix(compressor, prefix->bytes, prefix->size)))) {
        return false;
    }
    for (size_t i = 0; i < hints->break_count; i++) {
        if (breaks[i] - input.pos >= SHORTEST_BLOCK_BYTES && breaks[i] < payload->size) {
            input.size = breaks[i];
            if (ZSTD_compressStream2(compressor, output, &input, ZSTD_e_flush) != 0) {
                return false;
            }
        }
    }
    input.size = payload->size;
    return ZSTD_compressStream2(compressor, output, &input, ZSTD_e_end) == 0;
}

static bool append_chunk(struct chunk_writer *writer, uint32_t kind, size_t unpacked_bytes,
                         const void *stored, size_t stored_bytes, struct error *error)
{
    struct buffer *out = writer->out;
    size_t start = out->size;

    if (stored_bytes > UINT32_MAX) {
        return failure_refused(error, "the profile is over the limit of 4 GiB");
    }
    buffer_append_le(out, kind, 4);
    buffer_append_le(out, unpacked_bytes, 4);
    buffer_append_le(out, stored_bytes, 4);
    buffer_append(out, stored, stored_bytes);
    if (!buffer_check(out, error)) {
        return false;
    }
    /* Each checksum seeds the next, so a lost or moved chunk is noticed too. */
    writer->checksum =
        XXH3_64bits_withSeed(out->bytes + start, out->size - start, writer->checksum);
    buffer_append_le(out, writer->checksum, CHECKSUM_BYTES);
    return buffer_check(out, error);
}

bool chunk_write(struct chunk_writer *writer, uint32_t kind, const struct buffer *payload,
                 const struct chunk_hints *hints, struct error *error)
{
    static const struct chunk_hints none;

    hints = hints ? hints : &none;
    size_t room = ZSTD_compressBound(payload->size) + hints->break_count * BLOCK_OVERHEAD_BYTES;
    CLEANUP(buffer_release) struct buffer stored = {0};
    ZSTD_outBuffer output = {.dst = buffer_extend(&stored, room), .size = room};

    if (payload->failed || !output.dst || !compress(writer->compressor, payload, hints, &output)) {
        return failure_memory(error);
    }
    return append_chunk(writer, kind, payload->size, output.dst, output.pos, error);
}

bool chunk_write_end(struct chunk_writer *writer, const struct buffer *enclosed,
                     struct error *error)
{
    if (enclosed && enclosed->size > 0) {
        return append_chunk(writer, CHUNK_END, 0, enclosed->bytes, enclosed->size, error);
    }
    return chunk_write(writer, CHUNK_END, &(struct buffer){0}, NULL, error);
}

void chunk_writer_release(struct chunk_writer *writer)
{
    ZSTD_freeCCtx(writer->compressor);
}

static bool read_preamble(struct chunk_reader *reader, struct error *error)
{
    struct cursor *file = &reader->file;

    reader->offset = file->position;
    if (!profile_sniff(file->bytes + file->position, cursor_left(file))) {
        return failure(error, "not a hitmap profile");
    }
    cursor_skip(file, sizeof(magic));
    reader->offset = file->position;

    uint32_t required_format = cursor_u32(file);
    if (file->overrun) {
        return failure(error, "the profile is cut short");
    }
    if (required_format > PROFILE_FORMAT) {
        error_set(error, ERROR_TOO_NEW,
                  "profile format %u is newer than this hitmap, which reads up to %d: upgrade",
                  required_format, PROFILE_FORMAT);
        return false;
    }
    reader->checksum = required_format;
    return true;
}

bool chunk_reader_start(struct chunk_reader *reader, const void *bytes, size_t size,
                        struct error *error)
{
    *reader = (struct chunk_reader){.file = cursor_over(bytes, size)};
    if (!read_preamble(reader, error)) {
        return false;
    }
    reader->decompressor = ZSTD_createDCtx();
    return reader->decompressor || failure_memory(error);
}

bool chunk_encloses_more(const struct chunk_reader *reader)
{
    return profile_sniff(reader->stored.bytes, reader->stored.size);
}

/* The cursor still starts where the file does, so that errors give offsets in the file. */
bool chunk_reader_enter(struct chunk_reader *reader, struct error *error)
{
    assert(reader->kind == CHUNK_END);
    if (++reader->depth > DEPTH_LIMIT) {
        return failure(error, "chunks are enclosed too deeply");
    }
    reader->file.size -= CHECKSUM_BYTES;
    cursor_seek(&reader->file, reader->offset + CHUNK_HEAD_BYTES);
    return read_preamble(reader, error);
}

static void read_frame(struct chunk_reader *reader)
{
    struct cursor *file = &reader->file;

    reader->offset = file->position;
    reader->kind = cursor_u32(file);
    reader->unpacked_bytes = cursor_u32(file);
    reader->stored = cursor_slice(file, cursor_u32(file));
}

void chunk_return_to(struct chunk_reader *reader, size_t offset)
{
    cursor_seek(&reader->file, offset);
    read_frame(reader);
}

bool chunk_next(struct chunk_reader *reader, struct error *error)
{
    struct cursor *file = &reader->file;

    read_frame(reader);

    uint64_t checksum = cursor_u64(file);
    if (file->overrun) {
        return failure(error, "the profile is cut short");
    }
    reader->checksum = XXH3_64bits_withSeed(
        file->bytes + reader->offset, CHUNK_HEAD_BYTES + reader->stored.size, reader->checksum);
    if (checksum != reader->checksum) {
        return failure(error, "the profile is damaged: wrong checksum");
    }
    return reader->kind != CHUNK_END || !cursor_left(file) ||
           failure(error, "bytes follow the profile's end");
}

bool chunk_unpack(struct chunk_reader *reader, const struct buffer *prefix, struct error *error)
{
    if (reader->unpacked_bytes > CHUNK_LIMIT_BYTES) {
        return failure(error, "a chunk of %u bytes is above the limit of %d",
                       reader->unpacked_bytes, CHUNK_LIMIT_BYTES);
    }
    buffer_truncate(&reader->payload, 0);
    uint8_t *room = buffer_extend(&reader->payload, reader->unpacked_bytes);
    if (!room || (prefix && ZSTD_isError(ZSTD_DCtx_refPrefix(reader->decompressor, prefix->bytes,
                                                             prefix->size)))) {
        return failure_memory(error);
    }
    size_t size = ZSTD_decompressDCtx(reader->decompressor, room, reader->unpacked_bytes,
                                      reader->stored.bytes, reader->stored.size);
    if (ZSTD_getErrorCode(size) == ZSTD_error_memory_allocation) {
        return failure_memory(error);
    }
    if (size != reader->unpacked_bytes) {
        return failure(error, "a chunk does not decompress: %s",
                       ZSTD_isError(size) ? ZSTD_getErrorName(size) : "it is shorter than stated");
    }
    return true;
}

void chunk_reader_release(struct chunk_reader *reader)
{
    ZSTD_freeDCtx(reader->decompressor);
    buffer_release(&reader->payload);
}
