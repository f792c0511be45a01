#include "aggregator/objects/folder_store.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>

#include "common/cluster/limits.h"
#include "common/util/file.h"

static bool check_present(const struct object_store *store, struct error *error)
{
    const char *folder = buffer_text(&store->address);

    if (access(folder, F_OK) == 0) {
        return true;
    }
    return errno == ENOENT
               ? failure(error, "%s is gone: mount it, or create it to have it filled again",
                         folder)
               : failure_errno(error, "%s: cannot open", folder);
}

/* A folder that was there before is not made again, since its share may just be unmounted. */
static bool prepare(struct object_store *store, bool may_create, struct error *error)
{
    return may_create ? file_make_folders(buffer_text(&store->address), 0777, error)
                      : check_present(store, error);
}

static bool visit_entries(struct object_store *store, DIR *folder, object_visitor *visit,
                          void *context, struct error *error)
{
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(folder);

        if (!entry) {
            return errno == 0 ||
                   failure_errno(error, "%s: cannot list", buffer_text(&store->address));
        }
        if (fnmatch(FILE_PARTIAL_PATTERN, entry->d_name, 0) == 0) {
            (void)unlinkat(dirfd(folder), entry->d_name, 0); /* a killed shard left it */
        } else if (entry->d_name[0] != '.' && !visit(context, entry->d_name, error)) {
            return false;
        }
    }
}

static bool list(struct object_store *store, object_visitor *visit, void *context,
                 struct error *error)
{
    DIR *folder = opendir(buffer_text(&store->address));

    if (!folder) {
        return failure_errno(error, "%s: cannot list", buffer_text(&store->address));
    }
    bool listed = visit_entries(store, folder, visit, context, error);
    (void)closedir(folder);
    return listed;
}

static bool get_file(struct object_store *store, const char *path, struct object_transfer *transfer,
                     struct error *error)
{
    AUTO_CLOSE int descriptor = open(path, O_RDONLY | O_CLOEXEC);

    if (descriptor >= 0) {
        return file_read_descriptor(descriptor, path, UPLOAD_LIMIT_BYTES, &transfer->bytes, error);
    }
    transfer->is_absent = errno == ENOENT;
    return transfer->is_absent ? check_present(store, error)
                               : failure_errno(error, "%s: cannot open", path);
}

static bool delete_file(const char *path, struct error *error)
{
    if (unlink(path) != 0 && errno != ENOENT) {
        return failure_errno(error, "%s: cannot remove", path);
    }
    return file_sync_parent(path, error);
}

static bool transfer_file(struct object_store *store, size_t slot, struct object_transfer *transfer,
                          struct error *error)
{
    CLEANUP(buffer_release) struct buffer path = {0};

    (void)slot;
    buffer_printf(&path, "%s/%s", buffer_text(&store->address), transfer->name);
    if (!buffer_check(&path, error)) {
        return false;
    }
    switch (transfer->action) {
    case OBJECT_PUT:
        return file_replace(buffer_text(&path), transfer->bytes.bytes, transfer->bytes.size, 0640,
                            error);
    case OBJECT_GET:
        return get_file(store, buffer_text(&path), transfer, error);
    default:
        return delete_file(buffer_text(&path), error);
    }
}

static void destroy(struct object_store *store)
{
    free(store);
}

bool folder_store_open(struct object_store **store, struct error *error)
{
    *store = malloc(sizeof(**store));
    if (!*store) {
        return failure_memory(error);
    }
    **store = (struct object_store){prepare, list, transfer_file, destroy, {0}};
    return true;
}
