#include "collector/services/runtime_files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "common/metrics/json_file.h"
#include "common/util/file.h"
#include "common/util/host_file.h"

enum {
    JSON_LIMIT_BYTES = 16 << 20
};

struct container_search {
    const char *root;
    const char *id;
    struct buffer *name; /* the search is over once it has text */
};

/* "" if it is too long. */
PRINTF_LIKE(1) static struct host_path path_of(const char *format, ...)
{
    struct host_path path;
    va_list arguments;

    va_start(arguments, format);
    if (vsnprintf(path.text, sizeof(path.text), format, arguments) >= (int)sizeof(path.text)) {
        path.text[0] = '\0';
    }
    va_end(arguments);
    return path;
}

/* A folder is NAMESPACE_POD_UID, and none of the three can hold an underscore. */
static void name_pod_if_it_matches(const char *folder, const char *uid, struct buffer *name)
{
    const char *first = strchr(folder, '_');
    const char *last = strrchr(folder, '_');

    if (first && first > folder && last > first + 1 && strcmp(last + 1, uid) == 0) {
        buffer_printf(name, "%.*s/%.*s", (int)(first - folder), folder, (int)(last - first - 1),
                      first + 1);
    }
}

bool runtime_files_find_pod(const char *root, const char *uid, struct buffer *name,
                            struct error *error)
{
    DIR *pods = opendir(path_of("%s" RUNTIME_FILES_POD_LOGS, root).text);

    if (!pods) {
        return errno != ENOMEM || failure_memory(error);
    }
    for (const struct dirent *entry; name->size == 0 && (entry = readdir(pods));) {
        name_pod_if_it_matches(entry->d_name, uid, name);
    }
    (void)closedir(pods);
    return buffer_check(name, error);
}

/* Leaves it NULL if there is none. A rootless runtime's user can put anything at the path. */
static bool load_json(const char *path, json_t **json, struct error *error)
{
    CLEANUP(buffer_release) struct buffer contents = {0};
    struct stat status;

    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode)) {
        return true;
    }
    AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (file < 0) {
        return true;
    }
    if (!file_read_descriptor(file, path, JSON_LIMIT_BYTES, &contents, error)) {
        return error->kind != ERROR_NO_MEMORY;
    }
    errno = 0;
    *json = json_loadb(buffer_text(&contents), contents.size,
                       JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, NULL);
    return *json || errno != ENOMEM || failure_memory(error);
}

static bool search_docker(const struct container_search *search, const char *folder,
                          struct error *error)
{
    struct host_path path =
        path_of("%s%s/containers/%s/config.v2.json", search->root, folder, search->id);
    json_auto_t *config = NULL;

    if (search->name->size > 0) {
        return true;
    }
    if (!load_json(path.text, &config, error)) {
        return false;
    }
    const json_t *labels = json_object_get(json_object_get(config, "Config"), "Labels");
    const char *project = json_file_member_text(labels, "com.docker.compose.project");
    const char *service = json_file_member_text(labels, "com.docker.compose.service");
    const char *swarm_service = json_file_member_text(labels, "com.docker.swarm.service.name");
    const char *own = json_file_member_text(config, "Name");
    if (project[0] && service[0]) {
        buffer_printf(search->name, "%s/%s", project, service);
    } else {
        buffer_append_text(search->name, swarm_service[0] ? swarm_service : own + (own[0] == '/'));
    }
    return buffer_check(search->name, error);
}

static bool search_podman_list(const struct container_search *search, const char *path,
                               struct error *error)
{
    json_auto_t *list = NULL;

    if (!load_json(path, &list, error)) {
        return false;
    }
    for (size_t i = 0; search->name->size == 0 && i < json_array_size(list); i++) {
        const json_t *entry = json_array_get(list, i);
        const char *name = json_string_value(json_array_get(json_object_get(entry, "names"), 0));

        if (name && strcmp(json_file_member_text(entry, "id"), search->id) == 0) {
            buffer_append_text(search->name, name);
        }
    }
    return buffer_check(search->name, error);
}

static bool search_podman(const struct container_search *search, const char *folder,
                          struct error *error)
{
    static const char *const drivers[] = {"overlay", "btrfs", "zfs", "vfs"};
    /* The second has those that were started with --rm. */
    static const char *const lists[] = {"containers.json", "volatile-containers.json"};

    for (size_t i = 0; i < LENGTH_OF(drivers); i++) {
        for (size_t j = 0; search->name->size == 0 && j < LENGTH_OF(lists); j++) {
            struct host_path path =
                path_of("%s%s/%s-containers/%s", search->root, folder, drivers[i], lists[j]);

            if (!search_podman_list(search, path.text, error)) {
                return false;
            }
        }
    }
    return true;
}

/* From the file alone: getpwuid may ask a daemon. "" if the user is not there. */
static bool find_home(const char *root, uid_t user, struct host_path *home, struct error *error)
{
    FILE *users = fopen(path_of("%s/etc/passwd", root).text, "re");
    char line[2 * PATH_MAX];
    struct passwd entry;
    struct passwd *found;

    home->text[0] = '\0';
    if (!users) {
        return errno != ENOMEM || failure_memory(error);
    }
    while (!home->text[0] && fgetpwent_r(users, &entry, line, sizeof(line), &found) == 0) {
        if (entry.pw_uid == user && entry.pw_dir) {
            *home = path_of("%s", entry.pw_dir);
        }
    }
    (void)fclose(users);
    return true;
}

static bool search_home(const struct container_search *search, uid_t user, struct error *error)
{
    struct host_path home;

    if (!find_home(search->root, user, &home, error)) {
        return false;
    }
    return !home.text[0] ||
           (search_docker(search, path_of("%s/.local/share/docker", home.text).text, error) &&
            search_podman(search, path_of("%s/.local/share/containers/storage", home.text).text,
                          error));
}

bool runtime_files_find_container(const char *root, const char *id, uid_t user, struct buffer *name,
                                  struct error *error)
{
    const struct container_search search = {.root = root, .id = id, .name = name};
    json_auto_t *settings = NULL;

    if (!load_json(path_of("%s/etc/docker/daemon.json", root).text, &settings, error)) {
        return false;
    }
    const char *moved = json_file_member_text(settings, "data-root");
    return search_docker(&search, moved[0] ? moved : "/var/lib/docker", error) &&
           search_docker(&search, "/var/snap/docker/common/var-lib-docker", error) &&
           search_podman(&search, "/var/lib/containers/storage", error) &&
           (name->size > 0 || user == 0 || search_home(&search, user, error));
}
