#include "aggregator/store/partial_store.h"

#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>

#include "common/util/file.h"

/* Its own file goes last, so that a crash leaves none of the others without it. */
static void remove_database(const char *path)
{
    static const char *const suffixes[] = {"-journal", "-wal", "-shm", ""};

    for (size_t i = 0; i < LENGTH_OF(suffixes); i++) {
        char name[PATH_MAX];

        if ((size_t)snprintf(name, sizeof(name), "%s%s", path, suffixes[i]) < sizeof(name)) {
            (void)unlink(name);
        }
    }
}

void partial_store_remove_abandoned(const char *destination)
{
    CLEANUP(buffer_release) struct buffer pattern = {0};
    glob_t found = {0};

    for (const char *letter = destination; *letter; letter++) {
        buffer_printf(&pattern, "%s%c", strchr("*?[\\", *letter) ? "\\" : "", *letter);
    }
    buffer_append_text(&pattern, ".partial-??????");
    if (!pattern.failed && glob(buffer_text(&pattern), GLOB_NOSORT, NULL, &found) == 0) {
        for (size_t i = 0; i < found.gl_pathc; i++) {
            AUTO_CLOSE int descriptor =
                open(found.gl_pathv[i], O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);

            if (descriptor >= 0 && flock(descriptor, LOCK_EX | LOCK_NB) == 0) {
                remove_database(found.gl_pathv[i]);
            }
        }
    }
    globfree(&found);
}

bool partial_store_begin(struct partial_store *partial, const char *destination,
                         struct error *error)
{
    partial_store_remove_abandoned(destination);
    buffer_printf(&partial->path, "%s%s.partial-XXXXXX", destination[0] == '/' ? "" : "./",
                  destination);
    if (!buffer_check(&partial->path, error)) {
        return false;
    }
    partial->descriptor = mkostemp((char *)partial->path.bytes, O_CLOEXEC);
    partial->is_open = partial->descriptor >= 0;
    if (!partial->is_open) {
        return failure_errno(error, "%s: cannot create", destination);
    }
    /* Where there are no locks, nobody can take one to remove the file either. */
    (void)flock(partial->descriptor, LOCK_EX | LOCK_NB);
    return true;
}

bool partial_store_commit(struct partial_store *partial, const char *destination,
                          struct error *error)
{
    if (fsync(partial->descriptor) != 0 || rename(buffer_text(&partial->path), destination) != 0) {
        return failure_errno(error, "%s: cannot write", destination);
    }
    return file_sync_parent(destination, error);
}

void partial_store_release(struct partial_store *partial)
{
    if (partial->is_open) {
        remove_database(buffer_text(&partial->path));
        close_descriptor_at(&partial->descriptor);
    }
    buffer_release(&partial->path);
    *partial = (struct partial_store){0};
}
