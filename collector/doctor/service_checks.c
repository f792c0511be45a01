#include <errno.h>
#include <string.h>

#include "collector/doctor/checkup.h"
#include "collector/services/cgroup_tree.h"
#include "collector/services/runtime_files.h"
#include "collector/services/service_names.h"
#include "common/util/text.h"

#define CHECK_NAME "services"

/* The names that the host's cgroups get. */
struct service_census {
    struct service_names names;
    string_list named;
    string_list nameless_pods;
    string_list nameless_containers;
};

static void census_release(struct service_census *census)
{
    service_names_release(&census->names);
    free(census->named.items);
    free(census->nameless_pods.items);
    free(census->nameless_containers.items);
}

static bool count_cgroup(void *context, uint64_t id, const char *path, struct error *error)
{
    struct service_census *census = context;
    string_list *list = &census->named;
    struct service_name name;

    (void)id;
    if (!service_names_find(&census->names, path, &name, error)) {
        return false;
    }
    if (name.is_only_id) {
        list =
            name.kind == SERVICE_KIND_POD ? &census->nameless_pods : &census->nameless_containers;
    }
    return !name.text || ARRAY_PUSH(list, name.text) || failure_memory(error);
}

static void report_pods(struct checkup *checkup, const string_list *pods)
{
    int cause = access(RUNTIME_FILES_POD_LOGS, R_OK) == 0 ? 0 : errno;

    checkup_add(checkup, CHECK_NAME, CHECK_NOTE,
                "%zu pod%s will be named by UID, as %s. " RUNTIME_FILES_POD_LOGS ": %s",
                pods->count, text_plural(pods->count), pods->items[0],
                cause ? strerror(cause) : "the kubelet has no folder for that UID there");
    if (cause) {
        checkup_add_remedy(checkup, cause == EACCES ? "run as root, or with CAP_DAC_READ_SEARCH"
                                                    : "mount the node's pod logs at that path");
    }
}

static void report_containers(struct checkup *checkup, const string_list *containers)
{
    checkup_add(checkup, CHECK_NAME, CHECK_NOTE,
                "%zu container%s will be named by id, as %s: no file of Docker or Podman that "
                "this user can read has that id",
                containers->count, text_plural(containers->count), containers->items[0]);
    checkup_add_remedy(checkup, "run as root or with CAP_DAC_READ_SEARCH; in a container, mount "
                                "the host's /var/lib/docker/containers at that path");
}

static void check_names(struct checkup *checkup, const struct cgroup_tree *tree)
{
    CLEANUP(census_release) struct service_census census = {.names = service_names_empty()};
    struct error error;

    if (!cgroup_tree_walk(tree, count_cgroup, &census, &error)) {
        checkup->failed = true;
        return;
    }
    string_list_sort_unique(&census.named);
    string_list_sort_unique(&census.nameless_pods);
    string_list_sort_unique(&census.nameless_containers);
    if (census.nameless_pods.count > 0) {
        report_pods(checkup, &census.nameless_pods);
    }
    if (census.nameless_containers.count > 0) {
        report_containers(checkup, &census.nameless_containers);
    }
    if (!tree->is_whole) {
        checkup_add(checkup, CHECK_NAME, CHECK_NOTE,
                    "%s has only this container's cgroups, so services outside it get no names",
                    tree->folder.text);
        checkup_add_remedy(checkup, "mount the host's /sys/fs/cgroup at that path");
    } else if (census.nameless_pods.count + census.nameless_containers.count == 0) {
        checkup_add(checkup, CHECK_NAME, CHECK_OK, "cgroup v%d names %zu service%s now",
                    tree->is_v1 ? 1 : 2, census.named.count, text_plural(census.named.count));
    }
}

void checkup_services(struct checkup *checkup, bool samples_have_cgroups)
{
    static const char consequence[] =
        "Services are named by process instead, which misses brief ones";
    struct cgroup_tree tree;
    struct error error;

    if (!cgroup_tree_find(&tree, &error)) {
        checkup->failed = true;
        return;
    }
    if (!tree.folder.text[0]) {
        checkup_add(checkup, CHECK_NAME, CHECK_NOTE,
                    "samples get no cgroup, since %s is not mounted here. %s",
                    tree.is_v1 ? "the perf_event tree of cgroup v1" : "cgroup v2", consequence);
        checkup_add_remedy(checkup, "mount the host's cgroups at /sys/fs/cgroup");
        return;
    }
    if (!samples_have_cgroups) {
        checkup_add(checkup, CHECK_NAME, CHECK_NOTE,
                    "samples get no cgroup, since perf record --all-cgroups fails here. %s",
                    consequence);
        checkup_add_remedy(checkup, "use Linux and perf 5.7 or later, with CONFIG_CGROUP_PERF");
    }
    check_names(checkup, &tree);
}
