#include "common/profile/chunks.h"

#include <xxhash.h>

static const char magic[PROFILE_MAGIC_BYTES] = {'\x89', 'H', 'I', 'T', 'M', 'A', 'P', '\n'};

enum {
    FAST_LEVEL = 1,
    THOROUGH_LEVEL = 9,
    CHUNK_HEAD_BYTES = 12,
    /* A shorter stretch does not earn back the entropy tables of a block of its own. */
    SHORTEST_BLOCK_BYTES = 512,
    BLOCK_OVERHEAD_BYTES = 64,
};

bool profile_sniff(const void *bytes, size_t size)
{
    return size >= sizeof(magic) && memcmp(bytes, magic, sizeof(magic)) == 0;
}

bool chunk_writer_start(struct chunk_writer *writer, enum compression_effort effort,
                        struct buffer *out, struct error *error)
{
    int level = effort == COMPRESS_FAST ? FAST_LEVEL : THOROUGH_LEVEL;

    *writer = (struct chunk_writer){out, ZSTD_createCCtx(), PROFILE_FORMAT_VERSION};
    if (!writer->compressor ||
        ZSTD_isError(ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_compressionLevel, level))) {
        return failure_memory(error);
    }
    buffer_append(out, magic, sizeof(magic));
    buffer_append_le(out, PROFILE_FORMAT_VERSION, 4);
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

bool chunk_write(struct chunk_writer *writer, uint32_t kind, const struct buffer *payload,
                 const struct chunk_hints *hints, struct error *error)
{
    static const struct chunk_hints none;

    hints = hints ? hints : &none;
    size_t room = ZSTD_compressBound(payload->size) + hints->break_count * BLOCK_OVERHEAD_BYTES;
    CLEANUP(buffer_release) struct buffer stored = {0};
    ZSTD_outBuffer output = {.dst = buffer_extend(&stored, room), .size = room};
    struct buffer *out = writer->out;
    size_t start = out->size;

    if (payload->failed || !output.dst || !compress(writer->compressor, payload, hints, &output)) {
        return failure_memory(error);
    }
    buffer_append_le(out, kind, 4);
    buffer_append_le(out, payload->size, 4);
    buffer_append_le(out, output.pos, 4);
    buffer_append(out, output.dst, output.pos);
    if (!buffer_check(out, error)) {
        return false;
    }
    /* Each checksum seeds the next, so a lost or moved chunk is noticed too. */
    writer->checksum =
        XXH3_64bits_withSeed(out->bytes + start, out->size - start, writer->checksum);
    buffer_append_le(out, writer->checksum, 8);
    return buffer_check(out, error);
}

void chunk_writer_release(struct chunk_writer *writer)
{
    ZSTD_freeCCtx(writer->compressor);
}

bool chunk_reader_start(struct chunk_reader *reader, const void *bytes, size_t size,
                        struct error *error)
{
    *reader = (struct chunk_reader){.file = cursor_over(bytes, size)};
    if (!profile_sniff(bytes, size)) {
        return failure(error, "not a hitmap profile");
    }
    cursor_skip(&reader->file, sizeof(magic));
    reader->offset = reader->file.position;

    uint32_t version = cursor_u32(&reader->file);
    if (reader->file.overrun) {
        return failure(error, "the profile is cut short");
    }
    if (version > PROFILE_FORMAT_VERSION) {
        return failure(error,
                       "profile format %u is newer than this hitmap, which reads up to %d: upgrade",
                       version, PROFILE_FORMAT_VERSION);
    }
    reader->checksum = version;
    reader->decompressor = ZSTD_createDCtx();
    return reader->decompressor || failure_memory(error);
}

bool chunk_next(struct chunk_reader *reader, struct error *error)
{
    struct cursor *file = &reader->file;

    reader->offset = file->position;
    reader->kind = cursor_u32(file);
    reader->unpacked_bytes = cursor_u32(file);
    reader->stored = cursor_slice(file, cursor_u32(file));

    uint64_t checksum = cursor_u64(file);
    if (file->overrun) {
        return failure(error, "the profile is cut short");
    }
    reader->checksum = XXH3_64bits_withSeed(
        file->bytes + reader->offset, CHUNK_HEAD_BYTES + reader->stored.size, reader->checksum);
    return checksum == reader->checksum || failure(error, "the profile is damaged: wrong checksum");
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
