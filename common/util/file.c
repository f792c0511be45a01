#include "common/util/file.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "common/util/basics.h"
#include "common/util/stop_signals.h"

enum {
    READ_STEP_BYTES = 1 << 16,
    OPEN_FOLDER_LIMIT = 16
};

/* 0 where only reading tells, as for a pipe. */
static uint64_t bytes_left(int descriptor)
{
    struct stat status;

    if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode)) {
        return 0;
    }
    off_t position = lseek(descriptor, 0, SEEK_CUR);
    return position >= 0 && position < status.st_size ? (uint64_t)(status.st_size - position) : 0;
}

static bool refuse_size(const char *name, size_t limit, struct error *error)
{
    return failure(error, "%s: larger than the limit of %zu bytes", name, limit);
}

bool file_read_descriptor(int descriptor, const char *name, size_t limit, struct buffer *contents,
                          struct error *error)
{
    size_t start = contents->size;
    uint64_t expected = bytes_left(descriptor);

    if (expected > limit) {
        return refuse_size(name, limit, error);
    }
    if (!buffer_grow(contents, expected + READ_STEP_BYTES)) {
        return failure_memory(error);
    }
    for (;;) {
        size_t before = contents->size;
        uint8_t *room = buffer_extend(contents, READ_STEP_BYTES);

        if (!room) {
            return failure_memory(error);
        }
        ssize_t got = TEMP_FAILURE_RETRY(read(descriptor, room, READ_STEP_BYTES));
        buffer_truncate(contents, before + (got > 0 ? (size_t)got : 0));
        if (got < 0) {
            return failure_errno(error, "%s: cannot read", name);
        }
        if (got == 0) {
            return true;
        }
        if (contents->size - start > limit) {
            return refuse_size(name, limit, error);
        }
    }
}

bool file_read(const char *path, size_t limit, struct buffer *contents, struct error *error)
{
    AUTO_CLOSE int descriptor = open(path, O_RDONLY | O_CLOEXEC);

    if (descriptor < 0) {
        return failure_errno(error, "%s: cannot open", path);
    }
    return file_read_descriptor(descriptor, path, limit, contents, error);
}

bool file_write_all(int descriptor, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t wrote =
            TEMP_FAILURE_RETRY(write(descriptor, (const char *)bytes + done, size - done));

        if (wrote < 0) {
            return false;
        }
        done += (size_t)wrote;
    }
    return true;
}

bool file_read_at(int descriptor, uint64_t offset, void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = TEMP_FAILURE_RETRY(
            pread(descriptor, (char *)bytes + done, size - done, (off_t)(offset + done)));

        if (got <= 0) {
            errno = got == 0 ? ENODATA : errno;
            return false;
        }
        done += (size_t)got;
    }
    return true;
}

bool file_sync_parent(const char *path, struct error *error)
{
    char *copy = strdup(path);

    if (!copy) {
        return failure_memory(error);
    }
    AUTO_CLOSE int folder = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    free(copy);
    /* Some file systems cannot sync a folder, and a drop box cannot be opened. */
    bool synced = folder < 0 ? errno == EACCES : fsync(folder) == 0 || errno == EINVAL;
    return synced || failure_errno(error, "%s: cannot sync its folder", path);
}

static bool write_in_place(const char *path, struct file_contents contents, struct error *error)
{
    AUTO_CLOSE int descriptor = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);

    return (descriptor >= 0 && contents.write(contents.context, descriptor)) ||
           failure_errno(error, "%s: cannot write", path);
}

/* A hidden name beside `path`, so that a search of the folder passes over what a crash leaves. */
static void name_partial_file(const char *path, struct buffer *name)
{
    const char *slash = strrchr(path, '/');
    uint64_t unique = 0;

    if (getrandom(&unique, sizeof(unique), 0) != sizeof(unique)) {
        unique = (uint64_t)gettid();
    }
    buffer_append(name, path, slash ? (size_t)(slash + 1 - path) : 0);
    buffer_printf(name, ".hitmap-%016" PRIx64 ".partial", unique);
}

/* Negative where the file system, such as NFS, has no files without a name. */
static int open_unnamed_beside(const char *path, mode_t mode)
{
    char folder[PATH_MAX];

    if ((size_t)snprintf(folder, sizeof(folder), "%s", path) >= sizeof(folder)) {
        return -1;
    }
    return open(dirname(folder), O_WRONLY | O_TMPFILE | O_CLOEXEC, mode);
}

/* A link cannot replace a file, so an existing one takes two steps. */
static bool give_name(int descriptor, const char *path, const char *partial)
{
    char unnamed[sizeof("/proc/self/fd/2147483647")];

    (void)snprintf(unnamed, sizeof(unnamed), "/proc/self/fd/%d", descriptor);
    if (linkat(AT_FDCWD, unnamed, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0) {
        return true;
    }
    STOP_SIGNALS_DEFER_IN_SCOPE;
    if (linkat(AT_FDCWD, unnamed, AT_FDCWD, partial, AT_SYMLINK_FOLLOW) != 0) {
        return false;
    }
    if (rename(partial, path) != 0) {
        (void)unlink(partial);
        return false;
    }
    return true;
}

static bool write_and_rename(const char *path, const char *partial, struct file_contents contents,
                             mode_t mode, struct error *error)
{
    STOP_SIGNALS_DEFER_IN_SCOPE;
    AUTO_CLOSE int descriptor = open(partial, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);

    if (descriptor < 0) {
        return failure_errno(error, "%s: cannot create", path);
    }
    if (!contents.write(contents.context, descriptor) || fsync(descriptor) != 0 ||
        rename(partial, path) != 0) {
        error_set_errno(error, "%s: cannot write", path);
        (void)unlink(partial);
        return false;
    }
    return true;
}

/* A file that gets its name only once it is whole leaves nothing behind, even on SIGKILL. */
static bool write_whole(const char *path, struct file_contents contents, mode_t mode,
                        struct error *error)
{
    CLEANUP(buffer_release) struct buffer partial = {0};

    name_partial_file(path, &partial);
    if (!buffer_check(&partial, error)) {
        return false;
    }
    AUTO_CLOSE int unnamed = open_unnamed_beside(path, mode);
    if (unnamed >= 0 && (!contents.write(contents.context, unnamed) || fsync(unnamed) != 0)) {
        return failure_errno(error, "%s: cannot write", path);
    }
    bool is_named = unnamed >= 0 && give_name(unnamed, path, buffer_text(&partial));
    return (is_named || write_and_rename(path, buffer_text(&partial), contents, mode, error)) &&
           file_sync_parent(path, error);
}

bool file_replace_with(const char *path, struct file_contents contents, mode_t mode,
                       struct error *error)
{
    struct stat status;
    bool names_descriptor = strcmp(path, "/dev/stdout") == 0 || strncmp(path, "/dev/fd/", 8) == 0;

    if (names_descriptor || (stat(path, &status) == 0 && !S_ISREG(status.st_mode))) {
        return write_in_place(path, contents, error);
    }
    /* Replace what a link points to, not the link. */
    char target[PATH_MAX];
    return write_whole(realpath(path, target) ? target : path, contents, mode, error);
}

static bool write_span(const void *context, int descriptor)
{
    const struct iovec *span = context;

    return file_write_all(descriptor, span->iov_base, span->iov_len);
}

bool file_replace(const char *path, const void *bytes, size_t size, mode_t mode,
                  struct error *error)
{
    const struct iovec span = {(void *)bytes, size};

    return file_replace_with(path, (struct file_contents){write_span, &span}, mode, error);
}

static bool make_folder(const char *path, mode_t mode, struct error *error)
{
    struct stat status;

    if (mkdir(path, mode) == 0) {
        return file_sync_parent(path, error);
    }
    int cause = errno;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode)) {
        return true;
    }
    errno = cause;
    return failure_errno(error, "%s: cannot create the folder", path);
}

bool file_make_folders(const char *path, mode_t mode, struct error *error)
{
    char *prefix = strdup(path);
    bool made = prefix || failure_memory(error);

    for (size_t i = 0; made && prefix[i]; i++) {
        if (i > 0 && prefix[i] == '/') {
            prefix[i] = '\0';
            made = make_folder(prefix, mode, error);
            prefix[i] = '/';
        }
    }
    free(prefix);
    return made && make_folder(path, mode, error);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status;
    (void)type;
    (void)walk;
    return remove(path);
}

bool file_remove_tree(const char *path, struct error *error)
{
    return nftw(path, remove_entry, OPEN_FOLDER_LIMIT, FTW_DEPTH | FTW_PHYS) == 0 ||
           errno == ENOENT || failure_errno(error, "%s: cannot remove", path);
}

const char *file_folder_from_environment(const char *variable, const char *usual)
{
    const char *folder = getenv(variable);

    return folder && *folder ? folder : usual;
}

const char *file_temporary_folder(void)
{
    return file_folder_from_environment("TMPDIR", "/tmp");
}

bool file_open_scratch(int *descriptor, struct error *error)
{
    CLEANUP(buffer_release) struct buffer name = {0};

    *descriptor = open(file_temporary_folder(), O_RDWR | O_TMPFILE | O_CLOEXEC, 0600);
    if (*descriptor >= 0) {
        return true;
    }
    STOP_SIGNALS_DEFER_IN_SCOPE;
    buffer_printf(&name, "%s/hitmap-XXXXXX", file_temporary_folder());
    if (!buffer_check(&name, error)) {
        return false;
    }
    *descriptor = mkostemp((char *)name.bytes, O_CLOEXEC);
    if (*descriptor < 0) {
        return failure_errno(error, "%s: cannot create a scratch file", file_temporary_folder());
    }
    (void)unlink(buffer_text(&name));
    return true;
}
