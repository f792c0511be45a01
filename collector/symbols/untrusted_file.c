#include "collector/symbols/untrusted_file.h"

#include <fcntl.h>
#include <limits.h>
#include <lzma.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "common/util/file.h"

enum {
    STEP_BYTES = 1 << 18,
    GZIP_WINDOW = 16 + MAX_WBITS, /* zlib's way to ask for a gzip header */
};

int untrusted_file_open(const char *path, struct stat *status)
{
    /* Opening a device can have effects, so look first; look again in case it was swapped. */
    if (stat(path, status) != 0 || !S_ISREG(status->st_mode)) {
        return -1;
    }
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (descriptor >= 0 && (fstat(descriptor, status) != 0 || !S_ISREG(status->st_mode))) {
        (void)close(descriptor);
        return -1;
    }
    return descriptor;
}

bool untrusted_file_read(const char *path, struct buffer *contents)
{
    struct stat status;
    struct error ignored;
    AUTO_CLOSE int descriptor = untrusted_file_open(path, &status);

    return descriptor >= 0 && (size_t)status.st_size <= SYMBOL_FILE_LIMIT_BYTES &&
           file_read_descriptor(descriptor, path, SYMBOL_FILE_LIMIT_BYTES, contents, &ignored);
}

static uint8_t *make_room(struct buffer *contents)
{
    return contents->size < SYMBOL_FILE_LIMIT_BYTES ? buffer_extend(contents, STEP_BYTES) : NULL;
}

static bool expand_gzip(const void *bytes, size_t size, struct buffer *contents)
{
    z_stream stream = {.next_in = bytes, .avail_in = (uInt)min_u64(size, UINT_MAX)};
    int result = inflateInit2(&stream, GZIP_WINDOW);

    while (result == Z_OK && (stream.next_out = make_room(contents))) {
        stream.avail_out = STEP_BYTES;
        result = inflate(&stream, Z_NO_FLUSH);
        buffer_truncate(contents, contents->size - stream.avail_out);
    }
    (void)inflateEnd(&stream);
    return result == Z_STREAM_END;
}

static bool expand_xz(const void *bytes, size_t size, struct buffer *contents)
{
    lzma_stream stream = {.next_in = bytes, .avail_in = size};
    lzma_ret result = lzma_stream_decoder(&stream, SYMBOL_FILE_LIMIT_BYTES, 0);

    while (result == LZMA_OK && (stream.next_out = make_room(contents))) {
        stream.avail_out = STEP_BYTES;
        result = lzma_code(&stream, LZMA_FINISH);
        buffer_truncate(contents, contents->size - stream.avail_out);
    }
    lzma_end(&stream);
    return result == LZMA_STREAM_END;
}

static bool expand_zstd(const void *bytes, size_t size, struct buffer *contents)
{
    ZSTD_DStream *stream = ZSTD_createDStream();
    ZSTD_inBuffer in = {.src = bytes, .size = size};
    ZSTD_outBuffer out = {.size = STEP_BYTES};
    size_t result = 1;
    bool more = stream != NULL;

    while (more && (out.dst = make_room(contents))) {
        out.pos = 0;
        result = ZSTD_decompressStream(stream, &out, &in);
        buffer_truncate(contents, contents->size - (out.size - out.pos));
        more = result != 0 && !ZSTD_isError(result) && (in.pos < in.size || out.pos == out.size);
    }
    (void)ZSTD_freeDStream(stream);
    return result == 0;
}

static const struct compression {
    const char *magic;
    bool (*expand)(const void *bytes, size_t size, struct buffer *contents);
} compressions[] = {
    {"\x1f\x8b", expand_gzip},
    {"\xfd\x37zXZ", expand_xz},
    {"\x28\xb5\x2f\xfd", expand_zstd},
};

static const struct compression *compression_of(const void *bytes, size_t size)
{
    for (size_t i = 0; i < LENGTH_OF(compressions); i++) {
        size_t length = strlen(compressions[i].magic);

        if (size >= length && memcmp(bytes, compressions[i].magic, length) == 0) {
            return &compressions[i];
        }
    }
    return NULL;
}

bool untrusted_file_is_compressed(const void *bytes, size_t size)
{
    return compression_of(bytes, size) != NULL;
}

bool untrusted_file_decompress(const void *bytes, size_t size, struct buffer *contents)
{
    const struct compression *compression = compression_of(bytes, size);

    return compression && compression->expand(bytes, size, contents);
}
