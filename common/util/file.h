/* Reading and writing files, with errors that name them. */
#ifndef COMMON_UTIL_FILE_H
#define COMMON_UTIL_FILE_H

#include <sys/types.h>

#include "common/util/buffer.h"

/* Appends the whole file to `contents`; refuses one of more than `limit` bytes, from its size. */
MUST_CHECK bool file_read(const char *path, size_t limit, struct buffer *contents,
                          struct error *error);

/* The same, from the descriptor's position to its end. `name` is for messages. */
MUST_CHECK bool file_read_descriptor(int descriptor, const char *name, size_t limit,
                                     struct buffer *contents, struct error *error);

/* Writes every byte, retrying short writes. On false, errno says why. */
MUST_CHECK bool file_write_all(int descriptor, const void *bytes, size_t size);

/* Reads every byte, and leaves the descriptor's position alone. On false, errno says why. */
MUST_CHECK bool file_read_at(int descriptor, uint64_t offset, void *bytes, size_t size);

#define FILE_PARTIAL_PATTERN ".hitmap-*.partial"

/*
 * Makes `path` hold these bytes, whole and durably, or leaves it as it was. `mode` is subject to
 * the umask. A device or pipe, such as /dev/stdout, is written to rather than replaced.
 *
 * Only SIGKILL, or a signal that another thread takes, can leave a file of that name beside it.
 * Where the file system has O_TMPFILE, that takes an existing `path`, and what is left is whole.
 */
MUST_CHECK bool file_replace(const char *path, const void *bytes, size_t size, mode_t mode,
                             struct error *error);

/* Writes all of a file, perhaps more than once. On false, errno says why. */
struct file_contents {
    bool (*write)(const void *context, int descriptor);
    const void *context;
};

/* The same for contents that need not be in memory. */
MUST_CHECK bool file_replace_with(const char *path, struct file_contents contents, mode_t mode,
                                  struct error *error);

/* Makes the creation, renaming or removal of `path` durable by syncing the folder that holds it. */
MUST_CHECK bool file_sync_parent(const char *path, struct error *error);

/* Like mkdir -p. */
MUST_CHECK bool file_make_folders(const char *path, mode_t mode, struct error *error);

/* Like rm -r; follows no links. */
MUST_CHECK bool file_remove_tree(const char *path, struct error *error);

/* The folder that a variable such as perf's SYSFS_PATH names; `usual` if it is unset or empty. */
const char *file_folder_from_environment(const char *variable, const char *usual);

/* $TMPDIR, or else /tmp. */
const char *file_temporary_folder(void);

/* Opens a file with no name in the temporary folder. The caller closes it. */
MUST_CHECK bool file_open_scratch(int *descriptor, struct error *error);

#endif
