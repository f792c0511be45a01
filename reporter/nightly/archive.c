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
    bool is_night =
        fnmatch(DAY_PATTERN, name, 0) == 0 && (holds_file(archive, name, NIGHT_PROFILE_FILE) ||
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
        if (!buffer_check(&files[i].contents, error) ||
            !file_replace(path, files[i].contents.bytes, files[i].contents.size, 0666, error)) {
            return false;
        }
    }
    return true;
}

static bool install_files(struct archive *archive, const char *day, const struct night_file *files,
                          size_t file_count, struct error *error)
{
    bool exists = holds_file(archive, day, NULL);

    if (archive->failed) {
        return failure_memory(error);
    }
    if (!exists) {
        return move(archive_path(archive, WORK_FOLDER, NULL), archive_path(archive, day, NULL),
                    error);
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

bool archive_prune(struct archive *archive, size_t keep, const char *spared, struct error *error)
{
    const char *work = archive_path(archive, WORK_FOLDER, NULL);
    size_t count = archive->days.count;
    bool pruned = true;

    archive->days.count = 0;
    for (size_t i = 0; i < count; i++) {
        const char *day = archive->days.items[i];

        if (!pruned || count - i <= keep || strcmp(day, spared) == 0) {
            archive->days.items[archive->days.count++] = day;
        } else {
            pruned = move(archive_path(archive, day, NULL), work, error) &&
                     file_remove_tree(work, error);
        }
    }
    return pruned;
}
