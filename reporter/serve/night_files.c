#include "reporter/serve/night_files.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "reporter/nightly/archive.h"

/* The constant that equals the name, or NULL. */
static const char *known_file(const char *name)
{
    for (const char *const *known = archive_night_files; *known; known++) {
        if (strcmp(name, *known) == 0) {
            return *known;
        }
    }
    return !*name || strcmp(name, ARCHIVE_INDEX_FILE) == 0 ? ARCHIVE_INDEX_FILE : NULL;
}

/* Closes `folder`. */
static int enter(int folder, const char *name, size_t length)
{
    char copy[NAME_MAX + 1];
    int inner = -1;

    if (length > 0 && length <= NAME_MAX && name[0] != '.') {
        memcpy(copy, name, length);
        copy[length] = '\0';
        inner = openat(folder, copy, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    }
    (void)close(folder);
    return inner;
}

int night_files_open(const char *folder, const char *path, uint64_t *bytes, const char **extension)
{
    AUTO_CLOSE int at = folder ? open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
    struct stat status;

    for (const char *slash; at >= 0 && (slash = strchr(path, '/')); path = slash + 1) {
        at = enter(at, path, (size_t)(slash - path));
    }
    const char *name = known_file(path);
    /* Opening a pipe would otherwise wait for its writer. */
    int file =
        at >= 0 && name ? openat(at, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC) : -1;
    if (file < 0) {
        return -1;
    }
    if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode) || fcntl(file, F_SETFL, 0) != 0) {
        (void)close(file);
        return -1;
    }
    *bytes = (uint64_t)status.st_size;
    *extension = strrchr(name, '.') + 1;
    return file;
}

bool night_files_have_day(const char *folder, const char *day)
{
    char path[NAME_MAX + sizeof("/" NIGHT_PAGE_FILE)];
    const char *extension;
    uint64_t bytes;

    (void)snprintf(path, sizeof(path), "%s/" NIGHT_PAGE_FILE, day);

    AUTO_CLOSE int file = night_files_open(folder, path, &bytes, &extension);
    return file >= 0;
}

uint64_t night_files_last_day(const char *folder)
{
    DIR *entries = opendir(folder);
    uint64_t last_ns = 0;

    for (struct dirent *entry; entries && (entry = readdir(entries));) {
        struct error ignored;
        uint64_t day_ns;

        if (archive_is_day(entry->d_name) && timestamp_parse(entry->d_name, 0, &day_ns, &ignored) &&
            day_ns > last_ns && day_ns < timestamp_future() &&
            night_files_have_day(folder, entry->d_name)) {
            last_ns = day_ns;
        }
    }
    if (entries) {
        (void)closedir(entries);
    }
    return last_ns;
}
