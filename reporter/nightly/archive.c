#include "reporter/nightly/archive.h"

#include <assert.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "common/util/file.h"

#define DAY_PATTERN "[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]"
#define LOCK_FILE ".lock"
/* Holds a night while it is being written, or removed. */
#define WORK_FOLDER ".work"
/* What file_replace leaves if it is killed. */
#define PARTIAL_FILE_PATTERN ".hitmap-*.partial"

/* The profile is last, so that a night whose removal was cut short is still known as one. */
const char *const archive_night_files[] = {
    NIGHT_SUMMARY_FILE, NIGHT_TEXT_FILE, NIGHT_JSON_FILE, NIGHT_PAGE_FILE, NIGHT_PROFILE_FILE, NULL,
};

bool archive_is_day(const char *name)
{
    return fnmatch(DAY_PATTERN, name, 0) == 0;
}

const char *archive_path(struct archive *archive, const char *day, const char *name)
{
    return arena_printf(&archive->text, "%s%s%s%s%s", archive->folder, day ? "/" : "",
                        day ? day : "", name ? "/" : "", name ? name : "");
}

static bool take_lock(struct archive *archive, struct error *error)
{
    const char *path = archive_path(archive, NULL, LOCK_FILE);

    if (!path) {
        return failure_memory(error);
    }
    archive->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
    archive->is_locked = archive->lock >= 0;
    return (archive->is_locked && TEMP_FAILURE_RETRY(flock(archive->lock, LOCK_EX)) == 0) ||
           failure_errno(error, "%s: cannot lock", path);
}

static bool holds_file(struct archive *archive, const char *day, const char *name)
{
    const char *path = archive_path(archive, day, name);

    archive->failed |= !path;
    return path && access(path, F_OK) == 0;
}

static bool remember_day(struct archive *archive, const char *day, struct error *error)
{
    const char *copy = arena_strdup(&archive->text, day);

    return (copy && ARRAY_PUSH(&archive->days, copy)) || failure_memory(error);
}

static bool take_entry(struct archive *archive, const char *name, struct error *error)
{
    if (strcmp(name, WORK_FOLDER) == 0 || fnmatch(PARTIAL_FILE_PATTERN, name, 0) == 0) {
        const char *path = archive_path(archive, NULL, name);

        return path ? file_remove_tree(path, error) : failure_memory(error);
    }
    bool is_night = archive_is_day(name) && (holds_file(archive, name, NIGHT_PROFILE_FILE) ||
                                             (holds_file(archive, name, NIGHT_SUMMARY_FILE) &&
                                              holds_file(archive, name, NIGHT_PAGE_FILE)));
    if (archive->failed) {
        return failure_memory(error);
    }
    return !is_night || remember_day(archive, name, error);
}

static bool scan_folder(struct archive *archive, struct error *error)
{
    struct dirent **entries;
    int count = scandir(archive->folder, &entries, NULL, NULL);
    bool scanned = true;

    if (count < 0) {
        return failure_errno(error, "%s: cannot list", archive->folder);
    }
    for (int i = 0; i < count; i++) {
        scanned = scanned && take_entry(archive, entries[i]->d_name, error);
        free(entries[i]);
    }
    free(entries);
    string_list_sort_unique(&archive->days);
    return scanned;
}

bool archive_open(const char *folder, struct archive *archive, struct error *error)
{
    *archive = (struct archive){.folder = folder};
    return file_make_folders(folder, 0777, error) && take_lock(archive, error) &&
           scan_folder(archive, error);
}

void archive_close(struct archive *archive)
{
    if (archive->is_locked) {
        (void)close(archive->lock);
    }
    free(archive->days.items);
    arena_release(&archive->text);
    *archive = (struct archive){0};
}

static bool move(const char *from, const char *to, struct error *error)
{
    if (!from || !to) {
        return failure_memory(error);
    }
    return (rename(from, to) == 0 || failure_errno(error, "%s: cannot move to %s", from, to)) &&
           file_sync_parent(to, error);
}

static bool write_work_files(struct archive *archive, const struct night_file *files,
                             size_t file_count, struct error *error)
{
    for (size_t i = 0; i < file_count; i++) {
        const char *path = archive_path(archive, WORK_FOLDER, files[i].name);

        if (!path) {
            return failure_memory(error);
        }
        const struct buffer *contents = &files[i].contents;
        if (files[i].stored
                ? !profile_file_save(files[i].stored, path, error)
                : !buffer_check(contents, error) ||
                      !file_replace(path, contents->bytes, contents->size, 0666, error)) {
            return false;
        }
    }
    return true;
}

static int is_foreign(const struct dirent *entry)
{
    for (const char *const *name = archive_night_files; *name; name++) {
        if (strcmp(entry->d_name, *name) == 0) {
            return false;
        }
    }
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

/* False if that cannot be told. */
static bool holds_only_night_files(const char *folder)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, is_foreign, NULL);

    if (count < 0) {
        return false;
    }
    for (int i = 0; i < count; i++) {
        free(entries[i]);
    }
    free(entries);
    return count == 0;
}

static bool is_link(const char *path)
{
    struct stat status;

    return lstat(path, &status) == 0 && S_ISLNK(status.st_mode);
}

static bool install_files(struct archive *archive, const char *day, const struct night_file *files,
                          size_t file_count, struct error *error)
{
    const char *work = archive_path(archive, WORK_FOLDER, NULL);
    const char *night = archive_path(archive, day, NULL);

    if (!work || !night) {
        return failure_memory(error);
    }
    if (access(night, F_OK) != 0) {
        return move(work, night, error);
    }
    if (!is_link(night) && holds_only_night_files(night) &&
        renameat2(AT_FDCWD, work, AT_FDCWD, night, RENAME_EXCHANGE) == 0) {
        return file_sync_parent(night, error);
    }
    for (size_t i = 0; i < file_count; i++) {
        if (!move(archive_path(archive, WORK_FOLDER, files[i].name),
                  archive_path(archive, day, files[i].name), error)) {
            return false;
        }
    }
    return true;
}

bool archive_publish(struct archive *archive, const char *day, const struct night_file *files,
                     size_t file_count, struct error *error)
{
    const char *work = archive_path(archive, WORK_FOLDER, NULL);
    struct error ignored;

    assert(archive->is_locked);
    if (!work) {
        return failure_memory(error);
    }
    bool published = file_make_folders(work, 0777, error) &&
                     write_work_files(archive, files, file_count, error) &&
                     install_files(archive, day, files, file_count, error) &&
                     remember_day(archive, day, error);
    string_list_sort_unique(&archive->days);
    return file_remove_tree(work, published ? error : &ignored) && published;
}

static bool remove_night(struct archive *archive, const char *day, struct error *error)
{
    const char *work = archive_path(archive, WORK_FOLDER, NULL);
    const char *night = archive_path(archive, day, NULL);

    if (!work || !night) {
        return failure_memory(error);
    }
    if (is_link(night) || holds_only_night_files(night)) {
        return move(night, work, error) && file_remove_tree(work, error);
    }
    for (const char *const *name = archive_night_files; *name; name++) {
        const char *path = archive_path(archive, day, *name);

        if (!path) {
            return failure_memory(error);
        }
        if (unlink(path) != 0 && errno != ENOENT) {
            return failure_errno(error, "%s: cannot remove", path);
        }
    }
    return true;
}

bool archive_prune(struct archive *archive, size_t keep, const char *spared, const char *today,
                   struct error *error)
{
    size_t count = archive->days.count;
    size_t past = 0;
    bool pruned = true;

    while (past < count && strcmp(archive->days.items[past], today) <= 0) {
        past++;
    }
    archive->days.count = 0;
    for (size_t i = 0; i < count; i++) {
        const char *day = archive->days.items[i];

        if (!pruned || i >= past || past - i <= keep || strcmp(day, spared) == 0) {
            archive->days.items[archive->days.count++] = day;
        } else {
            pruned = remove_night(archive, day, error);
        }
    }
    return pruned;
}
