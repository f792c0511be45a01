#include "collector/services/cgroup_path.h"

#include <stdio.h>
#include <string.h>

#include "common/util/basics.h"
#include "common/util/text.h"

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdef"

enum {
    UUID_LENGTH = 36,
    HASH_LENGTH = 32, /* of a static pod's UID, and of systemd's random ids */
    CONTAINER_ID_LENGTH = 64,
};

static void copy_word(struct cgroup_word *word, const char *text, size_t length)
{
    (void)snprintf(word->text, sizeof(word->text), "%.*s", (int)length, text);
}

static bool remove_ending(struct cgroup_word *word, const char *ending)
{
    size_t length = strlen(word->text);

    if (length <= strlen(ending) || strcmp(word->text + length - strlen(ending), ending) != 0) {
        return false;
    }
    word->text[length - strlen(ending)] = '\0';
    return true;
}

static bool consists_of(const char *text, const char *characters)
{
    return text[0] && !text[strspn(text, characters)];
}

bool cgroup_path_previous(const char *path, size_t *length, struct cgroup_word *folder)
{
    while (*length > 0) {
        const char *slash = memrchr(path, '/', *length);
        const char *start = slash ? slash + 1 : path;
        size_t folder_length = *length - (size_t)(start - path);

        *length = slash ? (size_t)(slash - path) : 0;
        if (folder_length > 0 && folder_length < sizeof(folder->text)) {
            copy_word(folder, start, folder_length);
            return true;
        }
    }
    return false;
}

/* In the name of a slice a dash means nesting, so the kubelet writes an underscore there. */
static bool starts_with_uuid(const char *text)
{
    static const size_t groups[] = {8, 4, 4, 4};

    for (size_t i = 0; i < LENGTH_OF(groups); i++) {
        if (strspn(text, HEX_DIGITS) != groups[i] ||
            (text[groups[i]] != '-' && text[groups[i]] != '_')) {
            return false;
        }
        text += groups[i] + 1;
    }
    return strspn(text, HEX_DIGITS) == 12;
}

/* "podUID", "kubepods-QOS-podUID.slice", or "kubepods-QOS-podUID.slice:RUNTIME:ID" */
bool cgroup_path_pod_uid(const char *folder, struct cgroup_word *uid)
{
    const char *slice = strstr(folder, ".slice");
    const char *last_dash = slice ? memrchr(folder, '-', (size_t)(slice - folder)) : NULL;
    const char *start = last_dash ? last_dash + 1 : folder;

    if (!text_starts_with(start, "pod")) {
        return false;
    }
    start += strlen("pod");
    size_t length = slice ? (size_t)(slice - start) : strlen(start);
    if (!(length == UUID_LENGTH && starts_with_uuid(start)) &&
        !(length == HASH_LENGTH && strspn(start, HEX_DIGITS) == HASH_LENGTH)) {
        return false;
    }
    copy_word(uid, start, length);
    for (char *next = strchr(uid->text, '_'); next; next = strchr(next, '_')) {
        *next = '-';
    }
    return true;
}

/* "ID", "RUNTIME-ID", "RUNTIME-ID.scope", or "SLICE:RUNTIME:ID" */
bool cgroup_path_container_id(const char *folder, struct cgroup_word *id)
{
    struct cgroup_word stem;

    copy_word(&stem, folder, strlen(folder));
    (void)remove_ending(&stem, ".scope");
    size_t length = strlen(stem.text);
    if (length < CONTAINER_ID_LENGTH) {
        return false;
    }
    const char *digits = stem.text + length - CONTAINER_ID_LENGTH;
    copy_word(id, digits, CONTAINER_ID_LENGTH);
    return consists_of(digits, HEX_DIGITS) &&
           (digits == stem.text || digits[-1] == '-' || digits[-1] == ':');
}

static bool copy_folder(struct cgroup_word *word, const char *start)
{
    copy_word(word, start, strcspn(start, "/"));
    return word->text[0];
}

bool cgroup_path_lxc_name(const char *path, struct cgroup_word *name)
{
    static const char *const markers[] = {"/lxc.payload.", "/lxc.monitor.", "/lxc.payload/",
                                          "/lxc.monitor/"};

    for (size_t i = 0; i < LENGTH_OF(markers); i++) {
        const char *marker = strstr(path, markers[i]);

        if (marker) {
            return copy_folder(name, marker + strlen(markers[i]));
        }
    }
    return text_starts_with(path, "/lxc/") && copy_folder(name, path + strlen("/lxc/"));
}

bool cgroup_path_user(const char *path, uid_t *user)
{
    struct cgroup_word folder;
    uint64_t number;

    for (size_t length = strlen(path); cgroup_path_previous(path, &length, &folder);) {
        if (text_starts_with(folder.text, "user-") && remove_ending(&folder, ".slice") &&
            text_parse_u64(folder.text + strlen("user-"), &number) && number < UINT32_MAX) {
            *user = (uid_t)number;
            return true;
        }
    }
    return false;
}

static bool has_random_id(const char *name)
{
    for (; *name; name++) {
        if (starts_with_uuid(name) || strspn(name, HEX_DIGITS) >= HASH_LENGTH) {
            return true;
        }
    }
    return false;
}

/* systemd-run makes up "run-rRANDOM", "run-uNUMBER", "run-pPID-iNUMBER" or "run-PID". */
static bool is_from_systemd_run(const char *name)
{
    if (!text_starts_with(name, "run-")) {
        return false;
    }
    name += strlen("run-");
    name += name[0] == 'r' || name[0] == 'u' || name[0] == 'p';
    return consists_of(name, HEX_DIGITS "-i") && strpbrk(name, DIGITS);
}

/* A program makes each scope as it goes, and most tell theirs apart by a pid or a random id. */
static bool is_lasting_scope(const char *name)
{
    const char *last_dash = strrchr(name, '-');

    return strcmp(name, "init") != 0 && !text_starts_with(name, "session-") &&
           !text_starts_with(name, "machine-qemu\\x2d") && !has_random_id(name) &&
           !(last_dash && consists_of(last_dash + 1, DIGITS));
}

static bool is_lasting_service(const char *name)
{
    bool is_desktop_launch = text_starts_with(name, "app-") && has_random_id(name);
    bool is_health_check = strspn(name, HEX_DIGITS) == CONTAINER_ID_LENGTH; /* of Podman */

    return !text_starts_with(name, "user@") && !text_starts_with(name, "dbus-:") &&
           !is_desktop_launch && !is_health_check;
}

/* A socket starts an instance for each connection: "sshd@3-10.0.0.1:22-10.0.0.2:4711". */
static void remove_connection(struct cgroup_word *name)
{
    char *at = strchr(name->text, '@');

    if (!at || at == name->text) {
        return;
    }
    const char *peers = at + 1 + strspn(at + 1, DIGITS);
    if (peers > at + 1 && peers[0] == '-' && strchr(peers + 1, '-') &&
        consists_of(peers, HEX_DIGITS "-.:_")) {
        *at = '\0';
    }
}

bool cgroup_path_unit_name(const char *folder, struct cgroup_word *name)
{
    /* systemd escapes a name that could pass for one of the kernel's files, such as cpu.service. */
    folder += folder[0] == '_';
    copy_word(name, folder, strlen(folder));
    if (remove_ending(name, ".service")) {
        remove_connection(name);
        return is_lasting_service(name->text) && !is_from_systemd_run(name->text);
    }
    return remove_ending(name, ".scope") && is_lasting_scope(name->text) &&
           !is_from_systemd_run(name->text);
}
