#include "collector/spool/spool.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "common/util/file.h"
#include "common/util/text.h"

#define PIN_MARK ".shard-"
#define PLAIN_ENDING ".hitmap"
#define REPLACE_ENDING ".replace.hitmap"

enum {
    HOST_BYTES_IN_NAME = 64
};

void spool_files_release(struct spool_files *files)
{
    free(files->list.items);
    arena_release(&files->paths);
    *files = (struct spool_files){0};
}

static void close_folder_at(DIR **folder)
{
    if (*folder) {
        (void)closedir(*folder);
    }
}

/* Writers share the lock. Whoever has it alone knows that a partial file is an orphan. */
static bool lock_spool(const struct spool *spool, int how, int *lock, struct error *error)
{
    *lock = open(spool->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return (*lock >= 0 && TEMP_FAILURE_RETRY(flock(*lock, how)) == 0) ||
           failure_errno(error, "%s: cannot lock the spool", spool->folder);
}

static struct pin pin_in_name(const char *name)
{
    const char *mark = strstr(name, PIN_MARK);
    const char *digits = mark ? mark + strlen(PIN_MARK) : "";
    const char *ending = digits + strspn(digits, "0123456789");
    unsigned long number = strtoul(digits, NULL, 10);
    bool replace = strcmp(ending, REPLACE_ENDING) == 0;

    if (ending == digits || number >= SHARD_NUMBER_LIMIT ||
        !(replace || strcmp(ending, PLAIN_ENDING) == 0)) {
        return (struct pin){.shard = NOT_PINNED};
    }
    return (struct pin){(uint32_t)number, replace};
}

static bool add_file(DIR *folder, const char *folder_path, const char *name, bool is_set_aside,
                     struct spool_files *files, struct error *error)
{
    struct stat status;

    if (name[0] == '.' || fnmatch("*" PLAIN_ENDING, name, 0) != 0 ||
        fstatat(dirfd(folder), name, &status, 0) != 0 || !S_ISREG(status.st_mode)) {
        return true;
    }
    struct spool_file file = {
        .path = arena_printf(&files->paths, "%s/%s", folder_path, name),
        .pin = pin_in_name(name),
        .bytes = (uint64_t)status.st_size,
        .written_ns =
            (uint64_t)status.st_mtim.tv_sec * NS_PER_SECOND + (uint64_t)status.st_mtim.tv_nsec,
        .is_set_aside = is_set_aside,
    };
    return (file.path && ARRAY_PUSH(&files->list, file)) || failure_memory(error);
}

static bool list_folder(const char *path, bool is_set_aside, struct spool_files *files,
                        struct error *error)
{
    CLEANUP(close_folder_at) DIR *folder = opendir(path);

    if (!folder) {
        return (is_set_aside && errno == ENOENT) || failure_errno(error, "%s: cannot open", path);
    }
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(folder);

        if (!entry) {
            return errno == 0 || failure_errno(error, "%s: cannot read", path);
        }
        if (!add_file(folder, path, entry->d_name, is_set_aside, files, error)) {
            return false;
        }
    }
}

static int compare_files(const void *left, const void *right)
{
    const struct spool_file *a = left;
    const struct spool_file *b = right;

    if (a->is_set_aside != b->is_set_aside) {
        return a->is_set_aside ? -1 : 1;
    }
    return a->written_ns != b->written_ns ? compare_u64(a->written_ns, b->written_ns)
                                          : strcmp(a->path, b->path);
}

bool spool_list(struct spool *spool, struct spool_files *waiting, struct error *error)
{
    if (!list_folder(spool->folder, false, waiting, error)) {
        return false;
    }
    ARRAY_SORT(&waiting->list, compare_files);
    return true;
}

/* Lists every file in the order of dropping, and brings the totals up to date. */
static bool list_contents(struct spool *spool, struct spool_files *files, struct error *error)
{
    static const char *const subfolders[] = {SPOOL_DAMAGED, SPOOL_REFUSED};

    for (size_t i = 0; i < LENGTH_OF(subfolders); i++) {
        const char *path = arena_printf(&files->paths, "%s/%s", spool->folder, subfolders[i]);

        if (!(path ? list_folder(path, true, files, error) : failure_memory(error))) {
            return false;
        }
    }
    if (!spool_list(spool, files, error)) {
        return false;
    }
    spool->file_count = files->list.count;
    spool->bytes = 0;
    for (size_t i = 0; i < files->list.count; i++) {
        spool->bytes += files->list.items[i].bytes;
    }
    return true;
}

static void remove_orphans(const struct spool *spool)
{
    CLEANUP(close_folder_at) DIR *folder = NULL;
    AUTO_CLOSE int lock = -1;
    struct error ignored;

    if (lock_spool(spool, LOCK_EX | LOCK_NB, &lock, &ignored)) {
        folder = opendir(spool->folder);
    }
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        if (fnmatch(FILE_PARTIAL_PATTERN, entry->d_name, 0) == 0) {
            (void)unlinkat(dirfd(folder), entry->d_name, 0);
        }
    }
}

bool spool_open(struct spool *spool, const char *folder, uint64_t limit_bytes, struct error *error)
{
    AUTO_SPOOL_FILES struct spool_files files = {0};

    *spool = (struct spool){.folder = folder,
                            .limit_bytes = limit_bytes ? limit_bytes : DEFAULT_SPOOL_LIMIT_BYTES};
    if (!file_make_folders(folder, 0700, error)) {
        return false;
    }
    remove_orphans(spool);
    return list_contents(spool, &files, error);
}

bool spool_name(const struct spool *spool, const struct upload_info *info, struct pin pin,
                struct buffer *path, struct error *error)
{
    const char *safe = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-";

    buffer_truncate(path, 0);
    buffer_printf(path, "%s/", spool->folder);
    for (size_t i = 0; i < HOST_BYTES_IN_NAME && info->host[i]; i++) {
        buffer_append(path, strchr(safe, info->host[i]) ? &info->host[i] : "_", 1);
    }
    buffer_printf(path, "_%s_%.16s" PIN_MARK "%u%s", fingerprint_format(info->id).text,
                  fingerprint_format(info->digest).text, pin.shard,
                  pin.replace ? REPLACE_ENDING : PLAIN_ENDING);
    return buffer_check(path, error);
}

bool spool_write(struct spool *spool, const char *path, const void *bytes, size_t size,
                 struct error *error)
{
    AUTO_CLOSE int lock = -1;

    if (!lock_spool(spool, LOCK_SH, &lock, error) ||
        !file_replace(path, bytes, size, 0600, error)) {
        return false;
    }
    spool->bytes += size;
    spool->file_count++;
    return true;
}

static bool is_over_limit(const struct spool *spool)
{
    return spool->bytes > spool->limit_bytes || spool->file_count > SPOOL_FILE_LIMIT;
}

bool spool_trim(struct spool *spool, struct spool_files *dropped, struct error *error)
{
    AUTO_SPOOL_FILES struct spool_files files = {0};

    if (is_over_limit(spool) && !list_contents(spool, &files, error)) {
        return false;
    }
    for (size_t i = 0; i < files.list.count && is_over_limit(spool); i++) {
        struct spool_file file = files.list.items[i];

        /* Listed before it is deleted, so that no loss goes untold. */
        file.path = arena_strdup(&dropped->paths, file.path);
        if (!file.path || !ARRAY_PUSH(&dropped->list, file)) {
            return failure_memory(error);
        }
        if (!spool_remove(file.path, error)) {
            dropped->list.count--;
            return false;
        }
        spool->bytes -= file.bytes;
        spool->file_count--;
    }
    return true;
}

/* No sync: a file that comes back after a crash is only sent again. */
bool spool_remove(const char *path, struct error *error)
{
    return unlink(path) == 0 || errno == ENOENT || failure_errno(error, "%s: cannot remove", path);
}

bool spool_rename(const char *path, const char *new_path, struct error *error)
{
    if (rename(path, new_path) != 0) {
        return errno == ENOENT || failure_errno(error, "%s: cannot move it to %s", path, new_path);
    }
    return file_sync_parent(new_path, error);
}

bool spool_set_aside(const struct spool *spool, const char *path, const char *subfolder,
                     struct buffer *new_path, struct error *error)
{
    buffer_truncate(new_path, 0);
    buffer_printf(new_path, "%s/%s", spool->folder, subfolder);
    if (!buffer_check(new_path, error) || !file_make_folders(buffer_text(new_path), 0700, error)) {
        return false;
    }
    buffer_printf(new_path, "/%s", text_base_name(path));
    return buffer_check(new_path, error) && spool_rename(path, buffer_text(new_path), error);
}
