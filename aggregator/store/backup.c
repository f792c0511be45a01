#include "aggregator/store/backup.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "aggregator/store/check.h"
#include "common/util/file.h"

static bool verify_copy(const char *path, uint64_t *recordings, struct error *error)
{
    AUTO_STORE struct store copy = {0};

    return store_open_file(&copy, path, STORE_BACKUP, error) && store_check_pages(&copy, error) &&
           store_number(&copy, "SELECT count(*) FROM recordings", recordings, error);
}

/* VACUUM INTO reads one snapshot, where the backup API would start over after every upload. */
static bool write_copy(struct store *source, const char *path, int descriptor, struct error *error)
{
    AUTO_STATEMENT struct statement vacuum = statement_prepare(source, "VACUUM INTO ?");

    statement_bind_text(&vacuum, path);
    return statement_run(&vacuum, error) &&
           (fsync(descriptor) == 0 || failure_errno(error, "cannot sync"));
}

static bool copy_store(struct store *source, const char *path, uint64_t *recordings,
                       struct error *error)
{
    CLEANUP(buffer_release) struct buffer name = {0};

    buffer_printf(&name, "%s%s.partial-XXXXXX", path[0] == '/' ? "" : "./", path);
    if (!buffer_check(&name, error)) {
        return false;
    }
    AUTO_CLOSE int descriptor = mkostemp((char *)name.bytes, O_CLOEXEC);
    if (descriptor < 0) {
        return failure_errno(error, "%s: cannot create", path);
    }
    const char *partial = buffer_text(&name);
    if (!write_copy(source, partial, descriptor, error) ||
        !verify_copy(partial, recordings, error) ||
        (rename(partial, path) != 0 && !failure_errno(error, "cannot rename"))) {
        (void)unlink(partial);
        return failure_within(error, "%s: not written", path);
    }
    return file_sync_parent(path, error);
}

static bool check_destination(const struct store *source, const char *path, struct error *error)
{
    struct stat destination;
    struct stat live;

    if (stat(path, &destination) != 0) {
        return true;
    }
    if (!S_ISREG(destination.st_mode)) {
        return failure(error, "%s: not a plain file", path);
    }
    bool is_live = stat(buffer_text(&source->path), &live) == 0 &&
                   live.st_dev == destination.st_dev && live.st_ino == destination.st_ino;
    return !is_live || failure(error, "%s: this is the store itself", path);
}

bool store_backup(const char *folder, const char *path, uint64_t *recordings, struct error *error)
{
    AUTO_STORE struct store source = {0};

    return store_open(&source, folder, STORE_EXISTING, NULL, error) &&
           check_destination(&source, path, error) && copy_store(&source, path, recordings, error);
}

/* A log that an earlier store left would be replayed into the new one. */
static bool check_vacant(const char *path, struct error *error)
{
    static const char *const suffixes[] = {"", "-wal", "-journal"};

    for (size_t i = 0; i < LENGTH_OF(suffixes); i++) {
        CLEANUP(buffer_release) struct buffer name = {0};

        buffer_printf(&name, "%s%s", path, suffixes[i]);
        if (!buffer_check(&name, error)) {
            return false;
        }
        if (access(buffer_text(&name), F_OK) == 0) {
            return failure(error, "%s exists: restore into an empty folder", buffer_text(&name));
        }
    }
    return true;
}

bool store_restore(const char *path, const char *folder, uint64_t *recordings, struct error *error)
{
    CLEANUP(buffer_release) struct buffer destination = {0};
    AUTO_STORE struct store source = {0};
    AUTO_CLOSE int lock = -1;

    buffer_printf(&destination, "%s/" STORE_FILE_NAME, folder);
    return buffer_check(&destination, error) &&
           store_open_file(&source, path, STORE_BACKUP, error) &&
           store_claim_folder(folder, &lock, error) &&
           check_vacant(buffer_text(&destination), error) &&
           copy_store(&source, buffer_text(&destination), recordings, error);
}
