/* The framing of a .hitmap file: a preamble, then checksummed, compressed chunks. */
#ifndef COMMON_PROFILE_CHUNKS_H
#define COMMON_PROFILE_CHUNKS_H

#include <zstd.h>

#include "common/profile/codec.h"
#include "common/util/cursor.h"

enum chunk_kind {
    CHUNK_END = 0,
    CHUNK_HEADER = 1,
    CHUNK_STRINGS = 2,
    CHUNK_ROWS = 256, /* plus the table's id */
};

enum {
    CHUNK_ROW_LIMIT = 1 << 15,
    CHUNK_LIMIT_BYTES = 32 << 20, /* unpacked; above what CHUNK_ROW_LIMIT of any row can take */
};

struct chunk_writer {
    struct buffer *out; /* borrowed */
    ZSTD_CCtx *compressor;
    uint64_t checksum;
};

/* Writes the preamble. Release the writer even if this fails. */
MUST_CHECK bool chunk_writer_start(struct chunk_writer *writer, uint32_t required_format,
                                   enum compression_effort effort, struct buffer *out,
                                   struct error *error);

/* All borrowed, and each may be left out. */
struct chunk_hints {
    /* Ascending offsets where the payload's statistics change, so the compressor starts afresh. */
    const size_t *breaks;
    size_t break_count;
    /* Bytes that the payload resembles, and that the reader will have. */
    const struct buffer *prefix;
};

/* `hints` may be NULL. */
MUST_CHECK bool chunk_write(struct chunk_writer *writer, uint32_t kind,
                            const struct buffer *payload, const struct chunk_hints *hints,
                            struct error *error);

/* Writes the last chunk. It holds `enclosed`, a run of chunks with a preamble, unless that is NULL
 * or empty. */
MUST_CHECK bool chunk_write_end(struct chunk_writer *writer, const struct buffer *enclosed,
                                struct error *error);

void chunk_writer_release(struct chunk_writer *writer);

struct chunk_reader {
    struct cursor file;
    ZSTD_DCtx *decompressor;
    uint64_t checksum;
    unsigned depth; /* of enclosure */
    /* The current chunk */
    size_t offset;
    uint32_t kind;
    uint32_t unpacked_bytes;
    struct cursor stored;
    struct buffer payload;
};

/* Checks the preamble. Borrows the bytes. Release the reader even if this fails. */
MUST_CHECK bool chunk_reader_start(struct chunk_reader *reader, const void *bytes, size_t size,
                                   struct error *error);

/* Moves to the next chunk and verifies its checksum. Errors are about `reader->offset`. */
MUST_CHECK bool chunk_next(struct chunk_reader *reader, struct error *error);

/* Makes a chunk whose checksum was verified the current one, only so that it can be unpacked. */
void chunk_return_to(struct chunk_reader *reader, size_t offset);

/* At the last chunk: whether it holds more chunks, and going on with those. */
bool chunk_encloses_more(const struct chunk_reader *reader);
MUST_CHECK bool chunk_reader_enter(struct chunk_reader *reader, struct error *error);

/* Decompresses the current chunk into `reader->payload`. `prefix` is as it was written, or NULL. */
MUST_CHECK bool chunk_unpack(struct chunk_reader *reader, const struct buffer *prefix,
                             struct error *error);

void chunk_reader_release(struct chunk_reader *reader);

#endif
