/* Decompression of gzip, xz and zstd behind one interface, for recordings and binaries alike. */
#ifndef COLLECTOR_COMPRESSION_DECOMPRESSOR_H
#define COLLECTOR_COMPRESSION_DECOMPRESSOR_H

#include "common/util/basics.h"
#include "common/util/buffer.h"
#include "common/util/cursor.h"

enum compression {
    COMPRESSION_NONE,
    COMPRESSION_GZIP,
    COMPRESSION_XZ,
    COMPRESSION_ZSTD,
};

/* Tells from a file's first bytes. */
enum compression compression_of(const void *bytes, size_t size);

/* Starts zeroed but for `compression`. Frames may follow each other. */
struct decompressor {
    enum compression compression;
    void *stream;       /* owned; made on first use */
    bool within_frame;  /* more input is needed to end the frame */
    bool holds_output;  /* the room ran out, so the stream may have more */
    const char *damage; /* static text, once the input has proved corrupt */
};

/*
 * Consumes input until the room is full, the input is used up or it proves corrupt. Call it until
 * `*made` is 0, as some bytes may be held back. Fails only when memory runs out.
 */
MUST_CHECK bool decompressor_run(struct decompressor *decompressor, struct cursor *packed,
                                 void *room, size_t room_size, size_t *made, struct error *error);

void decompressor_release(struct decompressor *decompressor);

/*
 * Appends what the first frame expands to. False if there is no whole frame, or it is larger than
 * `limit`; `contents->failed` tells a lack of memory.
 */
bool decompressor_read_frame(struct cursor packed, size_t limit, struct buffer *contents);

#endif
