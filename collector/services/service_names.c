#include "collector/services/service_names.h"

#include <inttypes.h>
#include <stdio.h>

#include "collector/services/cgroup_path.h"
#include "collector/services/runtime_files.h"
#include "collector/services/workload.h"

enum {
    SHORT_ID_LENGTH = 12
};

struct fact {
    string_id key;
    /* Values */
    string_id text; /* 0: it was looked for in vain */
};

struct fact_key {
    char text[sizeof("container/") + sizeof(struct cgroup_word)];
};

struct service_names service_names_empty(void)
{
    return (struct service_names){.root = "", .facts = ROW_SET_OF(struct fact, text)};
}

void service_names_release(struct service_names *names)
{
    string_pool_release(&names->text);
    row_set_release(&names->facts);
}

static struct fact_key key_of(const char *kind, const char *id)
{
    struct fact_key key;

    (void)snprintf(key.text, sizeof(key.text), "%s/%s", kind, id);
    return key;
}

static struct fact_key key_of_path(enum path_owner owner, uint64_t id)
{
    char digits[24];

    (void)snprintf(digits, sizeof(digits), "%" PRIu64, id);
    return key_of(owner == PATH_OF_CGROUP ? "cgroup" : "process", digits);
}

static bool set_fact(struct service_names *names, struct fact wanted, struct error *error)
{
    struct fact *fact = row_set_upsert(&names->facts, &wanted);

    if (!fact) {
        return failure_memory(error);
    }
    fact->text = wanted.text;
    return true;
}

static bool keep_fact(struct service_names *names, const char *key, const char *text,
                      struct error *error)
{
    struct fact fact;

    if (!string_pool_add(&names->text, key, &fact.key) ||
        !string_pool_add(&names->text, text, &fact.text)) {
        return failure_memory(error);
    }
    return set_fact(names, fact, error);
}

/* NULL if there is no such fact. */
static bool recall_fact(struct service_names *names, const char *key, const char **text,
                        struct error *error)
{
    string_id id;

    if (!string_pool_add(&names->text, key, &id)) {
        return failure_memory(error);
    }
    const struct fact *fact = row_set_find(&names->facts, &id);
    *text = fact ? string_pool_text(&names->text, fact->text) : NULL;
    return true;
}

/* "" if neither a fact nor a file names it. */
static bool look_up(struct service_names *names, enum service_kind kind, const char *id,
                    const char *path, const char **text, struct error *error)
{
    CLEANUP(buffer_release) struct buffer found = {0};
    struct fact_key key = key_of(kind == SERVICE_KIND_POD ? "pod" : "container", id);
    uid_t user = 0;

    if (!recall_fact(names, key.text, text, error)) {
        return false;
    }
    if (*text) {
        return true;
    }
    (void)cgroup_path_user(path, &user);
    bool searched = kind == SERVICE_KIND_POD
                        ? runtime_files_find_pod(names->root, id, &found, error)
                        : runtime_files_find_container(names->root, id, user, &found, error);
    return searched && keep_fact(names, key.text, buffer_text(&found), error) &&
           recall_fact(names, key.text, text, error);
}

static bool give_name(struct service_names *names, struct service_name chosen, size_t length,
                      struct service_name *name, struct error *error)
{
    string_id id;

    if (!string_pool_add_bytes(&names->text, chosen.text, length, &id)) {
        return failure_memory(error);
    }
    *name = chosen;
    name->text = string_pool_text(&names->text, id);
    return true;
}

/* Of "NAMESPACE/POD", how much is "NAMESPACE/WORKLOAD". */
static size_t workload_length(const struct service_names *names, const char *uid, const char *full)
{
    const char *slash = strchr(full, '/');
    const char *pod = slash ? slash + 1 : full;
    bool is_static = !strchr(uid, '-'); /* its UID is a hash of its manifest */
    size_t length = is_static ? strlen(pod) : workload_of_pod(pod);

    for (size_t i = 0; is_static && i < LENGTH_OF(names->hosts); i++) {
        if (names->hosts[i]) {
            length = min_u64(length, workload_of_static_pod(pod, names->hosts[i]));
        }
    }
    return (size_t)(pod - full) + length;
}

/* One pod may run within another, and so may a container. This host's files know one of them. */
static bool name_pod(struct service_names *names, const char *path, struct service_name *name,
                     struct error *error)
{
    struct cgroup_word folder;
    struct cgroup_word uid;

    for (size_t length = strlen(path); cgroup_path_previous(path, &length, &folder);) {
        struct service_name pod = {.kind = SERVICE_KIND_POD};

        if (!cgroup_path_pod_uid(folder.text, &uid)) {
            continue;
        }
        if (!look_up(names, pod.kind, uid.text, path, &pod.text, error)) {
            return false;
        }
        if (pod.text && pod.text[0]) {
            return give_name(names, pod, workload_length(names, uid.text, pod.text), name, error);
        }
        struct fact_key key = key_of("pod", uid.text);
        pod.text = key.text;
        pod.is_only_id = true;
        if (!name->text && !give_name(names, pod, strlen(key.text), name, error)) {
            return false;
        }
    }
    return true;
}

static bool name_container(struct service_names *names, const char *path, struct service_name *name,
                           struct error *error)
{
    struct service_name container = {.kind = SERVICE_KIND_CONTAINER};
    struct cgroup_word innermost = {""};
    struct cgroup_word folder;
    struct cgroup_word word;

    for (size_t length = strlen(path); cgroup_path_previous(path, &length, &folder);) {
        if (!cgroup_path_container_id(folder.text, &word)) {
            continue;
        }
        if (!look_up(names, container.kind, word.text, path, &container.text, error)) {
            return false;
        }
        if (container.text && container.text[0]) {
            *name = container;
            return true;
        }
        if (!innermost.text[0]) {
            innermost = word;
        }
    }
    if (cgroup_path_lxc_name(path, &word)) {
        container.text = word.text;
        return give_name(names, container, strlen(word.text), name, error);
    }
    container.text = innermost.text;
    container.is_only_id = true;
    return !innermost.text[0] || give_name(names, container, SHORT_ID_LENGTH, name, error);
}

static bool name_unit(struct service_names *names, const char *path, struct service_name *name,
                      struct error *error)
{
    struct cgroup_word folder;
    struct cgroup_word word;

    for (size_t length = strlen(path); cgroup_path_previous(path, &length, &folder);) {
        if (cgroup_path_unit_name(folder.text, &word)) {
            struct service_name unit = {.kind = SERVICE_KIND_UNIT, .text = word.text};

            return give_name(names, unit, strlen(word.text), name, error);
        }
    }
    return true;
}

bool service_names_can_name(const char *path)
{
    struct cgroup_word folder;
    struct cgroup_word word;

    for (size_t length = strlen(path); cgroup_path_previous(path, &length, &folder);) {
        if (cgroup_path_pod_uid(folder.text, &word) ||
            cgroup_path_container_id(folder.text, &word) ||
            cgroup_path_unit_name(folder.text, &word)) {
            return true;
        }
    }
    return cgroup_path_lxc_name(path, &word);
}

bool service_names_find(struct service_names *names, const char *path, struct service_name *name,
                        struct error *error)
{
    *name = (struct service_name){0};
    return name_pod(names, path, name, error) &&
           (name->text || name_container(names, path, name, error)) &&
           (name->text || name_unit(names, path, name, error));
}

bool service_names_keep_path(struct service_names *names, enum path_owner owner, uint64_t id,
                             const char *path, struct error *error)
{
    return keep_fact(names, key_of_path(owner, id).text, path, error);
}

bool service_names_kept_path(struct service_names *names, enum path_owner owner, uint64_t id,
                             const char **path, struct error *error)
{
    if (!recall_fact(names, key_of_path(owner, id).text, path, error)) {
        return false;
    }
    *path = *path ? *path : "";
    return true;
}

void service_names_encode(const struct service_names *names, struct buffer *stored)
{
    for (size_t i = 0; i < names->facts.count; i++) {
        const struct fact *fact = row_set_at(&names->facts, i);
        const char *key = string_pool_text(&names->text, fact->key);
        const char *text = string_pool_text(&names->text, fact->text);

        if (text[0]) {
            buffer_append(stored, key, strlen(key) + 1);
            buffer_append(stored, text, strlen(text) + 1);
        }
    }
}

static bool take_text(struct service_names *names, struct cursor *stored, string_id *id,
                      struct error *error)
{
    size_t length;
    const char *text = cursor_until(stored, '\0', &length);

    return string_pool_add_bytes(&names->text, text, length, id) || failure_memory(error);
}

bool service_names_decode(struct service_names *names, struct cursor stored, struct error *error)
{
    while (cursor_left(&stored) > 0) {
        struct fact fact;

        if (!take_text(names, &stored, &fact.key, error) ||
            !take_text(names, &stored, &fact.text, error) || !set_fact(names, fact, error)) {
            return false;
        }
    }
    return true;
}
