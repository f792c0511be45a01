/*
 * What a cgroup's path says about its owner, as systemd, the kubelet and the container runtimes
 * lay them out. Each function looks at one folder of the path, and reads no file.
 */
#ifndef COLLECTOR_SERVICES_CGROUP_PATH_H
#define COLLECTOR_SERVICES_CGROUP_PATH_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* The name of one folder, or a part of it. */
struct cgroup_word {
    char text[NAME_MAX + 1];
};

/*
 * Steps from the innermost folder outwards. `*length` starts as that of the path. Passes over a
 * name that is longer than any that a runtime makes.
 */
bool cgroup_path_previous(const char *path, size_t *length, struct cgroup_word *folder);

/* A pod's UID, as the API and /var/log/pods spell it. */
bool cgroup_path_pod_uid(const char *folder, struct cgroup_word *uid);

/* The 64 digits of a container's id. */
bool cgroup_path_container_id(const char *folder, struct cgroup_word *id);

/* These two take a whole path. */
bool cgroup_path_lxc_name(const char *path, struct cgroup_word *name);
bool cgroup_path_user(const char *path, uid_t *user); /* whose slice it is in */

/* The name of a systemd unit, unless it is no service or would differ after a restart. */
bool cgroup_path_unit_name(const char *folder, struct cgroup_word *name);

#endif
