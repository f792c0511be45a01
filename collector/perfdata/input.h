/*
 * Bytes that can be read again, at any offset and from any thread.
 *
 * A regular file is read in place, with pread: unlike a mapping it adds nothing to the resident
 * set, and a file that shrinks gives an error rather than SIGBUS. What comes from a pipe, or was
 * compressed with gzip or zstd for copying, is first written out to a scratch file.
 */
#ifndef COLLECTOR_PERFDATA_INPUT_H
#define COLLECTOR_PERFDATA_INPUT_H

#include "common/util/basics.h"
#include "common/util/error.h"

struct input {
    int descriptor; /* owned; -1 if there is none */
    uint64_t size;
};

#define NO_INPUT ((struct input){.descriptor = -1})

/*
 * Borrows a descriptor, from whose start `head` has been read already. If compressed data breaks
 * off, the input ends there and `damage` gets the cause, a static string; otherwise it gets NULL.
 */
MUST_CHECK bool input_open(int descriptor, const void *head, size_t head_size, struct input *input,
                           const char **damage, struct error *error);

/* Adds to the end of a scratch input, which is created if there is none. */
MUST_CHECK bool input_append(struct input *input, const void *bytes, size_t size,
                             struct error *error);

/* Reads exactly `size` bytes. */
MUST_CHECK bool input_read(const struct input *input, uint64_t offset, void *bytes, size_t size,
                           struct error *error);

void input_close(struct input *input);

/* Gives up to `first_size` bytes of what `head` starts, undoing compression, and their number. */
MUST_CHECK bool input_peek(const void *head, size_t head_size, void *first, size_t first_size,
                           size_t *size, struct error *error);

#endif
