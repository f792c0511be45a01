#include "common/util/host_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "common/util/file.h"
#include "common/util/text.h"

static struct host_path path_below(const char *variable, const char *usual, const char *leaf)
{
    struct host_path path;

    if (snprintf(path.text, sizeof(path.text), "%s/%s",
                 file_folder_from_environment(variable, usual), leaf) >= PATH_MAX) {
        path.text[0] = '\0';
    }
    return path;
}

struct host_path host_path_in_sysfs(const char *format, ...)
{
    char leaf[PATH_MAX];
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(leaf, sizeof(leaf), format, arguments);
    va_end(arguments);
    return path_below("SYSFS_PATH", "/sys", leaf);
}

struct host_path host_path_in_procfs(const char *leaf)
{
    return path_below("PROCFS_PATH", "/proc", leaf);
}

bool host_file_read(const char *path, struct host_file *file)
{
    AUTO_CLOSE int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    ssize_t got = descriptor < 0 ? -1 : 1;

    for (file->size = 0; got > 0; file->size += (size_t)got) {
        got = TEMP_FAILURE_RETRY(
            read(descriptor, file->text + file->size, sizeof(file->text) - 1 - file->size));
    }
    file->size = got < 0 ? 0 : file->size;
    file->text[file->size] = '\0';
    return got == 0;
}

bool host_file_read_number(const char *path, int64_t *number)
{
    struct host_file file;
    char *end;

    if (!host_file_read(path, &file)) {
        return false;
    }
    *number = strtoll(file.text, &end, 0);
    return end != file.text;
}

const char *host_file_field(const struct host_file *file, const char *name)
{
    for (const char *line = file->text; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        if (text_starts_with(line, name)) {
            const char *colon = line + strlen(name) + strspn(line + strlen(name), "\t ");

            if (*colon == ':') {
                return colon + 1 + strspn(colon + 1, "\t ");
            }
        }
    }
    return "";
}
