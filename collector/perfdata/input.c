#include "collector/perfdata/input.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "collector/compression/decompressor.h"
#include "common/util/file.h"

enum {
    COPY_BYTES = 256 * 1024,
    PIPE_BYTES = 1 << 20, /* the most that Linux lets any user ask for, by default */
};

/* A descriptor, after the bytes that were taken from it before. */
struct input_stream {
    int descriptor;
    struct cursor head;
};

/* Fills `bytes` as far as the stream goes. */
static bool stream_read(struct input_stream *stream, uint8_t *bytes, size_t wanted, size_t *size,
                        struct error *error)
{
    *size = min_u64(wanted, cursor_left(&stream->head));
    cursor_copy(&stream->head, bytes, *size);
    while (*size < wanted) {
        ssize_t got = TEMP_FAILURE_RETRY(read(stream->descriptor, bytes + *size, wanted - *size));

        if (got < 0) {
            return failure_errno(error, "cannot read");
        }
        if (got == 0) {
            break;
        }
        *size += (size_t)got;
    }
    return true;
}

/* Recordings are not read from xz, though binaries are. */
static enum compression compression_of_recording(const void *bytes, size_t size)
{
    enum compression compression = compression_of(bytes, size);

    return compression == COMPRESSION_XZ ? COMPRESSION_NONE : compression;
}

static bool append_expanded(struct input *input, struct decompressor *decompressor,
                            struct cursor packed, uint8_t *room, struct error *error)
{
    size_t size;

    do {
        if (!decompressor_run(decompressor, &packed, room, COPY_BYTES, &size, error) ||
            !input_append(input, room, size, error)) {
            return false;
        }
    } while (size > 0);
    return true;
}

static bool spool(struct input_stream *stream, struct input *input, const char **damage,
                  struct error *error)
{
    CLEANUP(decompressor_release) struct decompressor decompressor = {0};
    CLEANUP(buffer_release) struct buffer memory = {0};
    uint8_t *block = buffer_extend(&memory, (size_t)2 * COPY_BYTES);
    size_t size;

    if (!block) {
        return failure_memory(error);
    }
    if (!stream_read(stream, block, COPY_BYTES, &size, error)) {
        return false;
    }
    decompressor.compression = compression_of_recording(block, size);
    /* A larger pipe makes the writer and us take turns less often. This fails for anything else. */
    (void)fcntl(stream->descriptor, F_SETPIPE_SZ, PIPE_BYTES);
    while (size > 0 && !decompressor.damage) {
        bool appended = decompressor.compression == COMPRESSION_NONE
                            ? input_append(input, block, size, error)
                            : append_expanded(input, &decompressor, cursor_over(block, size),
                                              block + COPY_BYTES, error);

        if (!appended || !stream_read(stream, block, COPY_BYTES, &size, error)) {
            return false;
        }
    }
    *damage = decompressor.damage;
    if (!*damage && decompressor.within_frame) {
        *damage = "the compressed file is cut short";
    }
    return true;
}

static bool can_read_in_place(int descriptor, size_t head_size, uint64_t *size)
{
    struct stat status;
    uint8_t first[4] = {0};

    if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode) ||
        lseek(descriptor, 0, SEEK_CUR) != (off_t)head_size) {
        return false;
    }
    *size = (uint64_t)status.st_size;
    return pread(descriptor, first, sizeof(first), 0) >= 0 &&
           compression_of_recording(first, sizeof(first)) == COMPRESSION_NONE;
}

bool input_open(int descriptor, const void *head, size_t head_size, struct input *input,
                const char **damage, struct error *error)
{
    struct input_stream stream = {.descriptor = descriptor, .head = cursor_over(head, head_size)};
    uint64_t size;

    *input = NO_INPUT;
    *damage = NULL;
    if (can_read_in_place(descriptor, head_size, &size)) {
        *input = (struct input){.descriptor = fcntl(descriptor, F_DUPFD_CLOEXEC, 0), .size = size};
        return input->descriptor >= 0 || failure_errno(error, "cannot open");
    }
    if (!spool(&stream, input, damage, error)) {
        input_close(input);
        return false;
    }
    return true;
}

bool input_append(struct input *input, const void *bytes, size_t size, struct error *error)
{
    if (input->descriptor < 0 && !file_open_scratch(&input->descriptor, error)) {
        return false;
    }
    if (!file_write_all(input->descriptor, bytes, size)) {
        return failure_errno(error,
                             "cannot write a scratch file in %s (TMPDIR names another place)",
                             file_temporary_folder());
    }
    input->size += size;
    return true;
}

bool input_read(const struct input *input, uint64_t offset, void *bytes, size_t size,
                struct error *error)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = TEMP_FAILURE_RETRY(
            pread(input->descriptor, (char *)bytes + done, size - done, (off_t)(offset + done)));

        if (got < 0) {
            return failure_errno(error, "offset %" PRIu64 ": cannot read", offset + done);
        }
        if (got == 0) {
            return failure(error, "offset %" PRIu64 ": the file shrank while it was read",
                           offset + done);
        }
        done += (size_t)got;
    }
    return true;
}

void input_close(struct input *input)
{
    close_descriptor_at(&input->descriptor);
    *input = NO_INPUT;
}

bool input_peek(const void *head, size_t head_size, void *first, size_t first_size, size_t *size,
                struct error *error)
{
    CLEANUP(decompressor_release)
    struct decompressor decompressor = {.compression = compression_of_recording(head, head_size)};
    struct cursor cursor = cursor_over(head, head_size);

    if (decompressor.compression != COMPRESSION_NONE) {
        return decompressor_run(&decompressor, &cursor, first, first_size, size, error);
    }
    *size = min_u64(first_size, head_size);
    cursor_copy(&cursor, first, *size);
    return true;
}
