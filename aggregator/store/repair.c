#include "aggregator/store/repair.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "aggregator/store/partial_store.h"
#include "common/util/file.h"
#include "common/util/text.h"

/* Empty files in the store's folder. The shard renames the first to the second. */
#define REQUEST_FILE_NAME "repair-wanted"
#define UNDER_WAY_FILE_NAME "repair-under-way"

enum {
    POLL_MS = 50,
    POLLS_FOR_OTHER_USERS = 100,
    POLLS_FOR_THE_SHARD = 600,
};

/* Empty if it is too long, so that it names nothing. */
struct file_name {
    char text[PATH_MAX];
};

static struct file_name name_in(const char *folder, const char *name)
{
    struct file_name path;
    int size = snprintf(path.text, sizeof(path.text), "%s/%s", folder, name);

    if (size < 0 || (size_t)size >= sizeof(path.text)) {
        path.text[0] = '\0';
    }
    return path;
}

static bool exists(const char *folder, const char *name)
{
    return access(name_in(folder, name).text, F_OK) == 0;
}

/* The last connection to close writes the log into the file, however damaged, and removes it. */
static bool fold_log_in(const char *folder, struct error *error)
{
    for (size_t i = 0; i < POLLS_FOR_OTHER_USERS; i++) {
        struct store store;

        if (!exists(folder, STORE_FILE_NAME "-wal")) {
            return true;
        }
        (void)poll(NULL, 0, i > 0 ? POLL_MS : 0);
        bool usable = store_open(&store, folder, STORE_EXISTING, NULL, error) || store.is_damaged;
        store_close(&store);
        if (!usable) {
            return false;
        }
    }
    return failure(error, "another process has the store open, or its log cannot be written back");
}

static bool check_room(const char *path, struct error *error)
{
    struct stat file;
    struct statvfs disk;

    if (stat(path, &file) != 0 || statvfs(path, &disk) != 0) {
        return failure_errno(error, "%s: cannot measure", path);
    }
    return disk.f_blocks == 0 || disk.f_bavail * disk.f_frsize >= (uint64_t)file.st_size ||
           failure(error, "it needs %" PRIu64 " KiB of free disk space",
                   (uint64_t)file.st_size / 1024);
}

static bool fill(const char *path, const struct partial_store *partial, const atomic_bool *cancel,
                 struct salvage_result *result, struct error *error)
{
    AUTO_STORE struct store fresh = {0};

    /* A log would hold it all a second time, and a file that fails is thrown away whole. */
    return store_open_file(&fresh, buffer_text(&partial->path), STORE_CREATE, error) &&
           store_execute(&fresh, "PRAGMA journal_mode = MEMORY", error) &&
           salvage_file(path, &fresh, cancel, result, error);
}

/* A second name, so that the folder has a store at every moment. */
static bool keep_damaged(const char *path, struct buffer *kept, struct error *error)
{
    for (unsigned number = 1;; number++) {
        buffer_truncate(kept, 0);
        buffer_printf(kept, "%s.damaged-%u", path, number);
        if (!buffer_check(kept, error)) {
            return false;
        }
        if (link(path, buffer_text(kept)) == 0) {
            return true;
        }
        if (errno != EEXIST) {
            return failure_errno(error, "%s: cannot create", buffer_text(kept));
        }
    }
}

/* So that a repair by root leaves a store that the shard can open. */
static bool copy_owner(const char *path, int descriptor, struct error *error)
{
    struct stat old;

    return (stat(path, &old) == 0 && fchmod(descriptor, old.st_mode & ACCESSPERMS) == 0 &&
            (geteuid() != 0 || fchown(descriptor, old.st_uid, old.st_gid) == 0)) ||
           failure_errno(error, "%s: cannot copy its owner and mode", path);
}

static bool replace_store(const char *folder, const atomic_bool *cancel, struct buffer *summary,
                          struct error *error)
{
    const struct file_name store = name_in(folder, STORE_FILE_NAME);
    AUTO_PARTIAL_STORE struct partial_store partial = {0};
    CLEANUP(buffer_release) struct buffer kept = {0};
    struct salvage_result result;

    if (!fold_log_in(folder, error) || !partial_store_begin(&partial, store.text, error) ||
        !check_room(store.text, error) || !fill(store.text, &partial, cancel, &result, error) ||
        !copy_owner(store.text, partial.descriptor, error) || !fold_log_in(folder, error) ||
        !keep_damaged(store.text, &kept, error) ||
        !partial_store_commit(&partial, store.text, error)) {
        return false;
    }
    buffer_printf(summary,
                  "repaired the store: it has %" PRIu64 " recording%s, %" PRIu64
                  " of them damaged.%s The old file is kept as %s",
                  result.recordings, text_plural(result.recordings), result.damaged,
                  result.is_cut_short ? " It was cut short, so others may be gone." : "",
                  buffer_text(&kept));
    return true;
}

bool repair_store(const char *folder, const atomic_bool *cancel, struct buffer *summary,
                  struct error *error)
{
    bool repaired = replace_store(folder, cancel, summary, error);

    (void)unlink(name_in(folder, REQUEST_FILE_NAME).text);
    (void)unlink(name_in(folder, UNDER_WAY_FILE_NAME).text);
    return repaired || failure_within(error, "the store is damaged, and was not repaired");
}

bool repair_take_request(const char *folder)
{
    return rename(name_in(folder, REQUEST_FILE_NAME).text,
                  name_in(folder, UNDER_WAY_FILE_NAME).text) == 0;
}

static ino_t inode_of_store(const char *folder)
{
    struct stat status;

    return stat(name_in(folder, STORE_FILE_NAME).text, &status) == 0 ? status.st_ino : 0;
}

bool repair_or_request(const char *folder, struct buffer *summary, struct error *error)
{
    ino_t damaged = inode_of_store(folder);

    for (size_t polls = 0;
         polls == 0 || exists(folder, REQUEST_FILE_NAME) || exists(folder, UNDER_WAY_FILE_NAME);
         polls++) {
        AUTO_CLOSE int lock = -1;

        if (store_claim_folder(folder, &lock, error)) {
            return repair_store(folder, NULL, summary, error);
        }
        if (polls == 0 &&
            !file_replace(name_in(folder, REQUEST_FILE_NAME).text, "", 0, 0600, error)) {
            return false;
        }
        if (polls > POLLS_FOR_THE_SHARD && exists(folder, REQUEST_FILE_NAME)) {
            return failure(error, "%s: the store is damaged: stop its shard, and run this again",
                           folder);
        }
        (void)poll(NULL, 0, POLL_MS);
    }
    buffer_append_text(summary, "the running shard has repaired its store");
    return inode_of_store(folder) != damaged ||
           failure(error, "%s: the store is damaged; its shard's log says why it was not repaired",
                   folder);
}
