#include "collector/jvm/processes.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "common/util/host_file.h"
#include "common/util/text.h"

struct process_path {
    char text[sizeof("/proc/-2147483648/status")];
};

static struct process_path path_of(int32_t pid, const char *leaf)
{
    struct process_path path;

    (void)snprintf(path.text, sizeof(path.text), "/proc/%" PRId32 "/%s", pid, leaf);
    return path;
}

bool jvm_processes_list_threads(int32_t pid, jvm_id_list *tids)
{
    DIR *folder = opendir(path_of(pid, "task").text);
    bool listed = true;
    uint64_t id;

    if (!folder) {
        return errno != ENOMEM;
    }
    for (struct dirent *entry = readdir(folder); entry && listed; entry = readdir(folder)) {
        listed = !text_parse_u64(entry->d_name, &id) || ARRAY_PUSH(tids, (int32_t)id);
    }
    (void)closedir(folder);
    return listed;
}

int32_t jvm_processes_parent(int32_t pid)
{
    struct host_file status;

    (void)host_file_read(path_of(pid, "status").text, &status);
    return (int32_t)strtol(host_file_field(&status, "PPid"), NULL, 10);
}

bool jvm_processes_is_library(const char *path)
{
    const char *name = text_base_name(path);

    return strcmp(name, "libjvm.so") == 0 || strcmp(name, "libjvm.so (deleted)") == 0;
}

/* Maps are listed by address, so the first of the file has its header. */
uint64_t jvm_processes_find_library(int32_t pid)
{
    FILE *maps = fopen(path_of(pid, "maps").text, "re");
    char line[2 * PATH_MAX];
    uint64_t start = 0;

    if (!maps) {
        return 0;
    }
    while (!start && fgets(line, sizeof(line), maps)) {
        line[strcspn(line, "\n")] = '\0';
        if (jvm_processes_is_library(line)) {
            start = strtoull(line, NULL, 16);
        }
    }
    (void)fclose(maps);
    return start;
}

int jvm_processes_open_memory(int32_t pid)
{
    return open(path_of(pid, "mem").text, O_RDONLY | O_CLOEXEC);
}
