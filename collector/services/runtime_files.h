/*
 * The names that the kubelet, Docker and Podman keep on disk. No daemon is asked.
 *
 * Each function appends a name, which is untrusted text, or leaves `name` empty: a file that is
 * absent, unreadable or malformed gives none. They fail only when memory runs out. `root` goes
 * before every path, and is "" but in tests.
 */
#ifndef COLLECTOR_SERVICES_RUNTIME_FILES_H
#define COLLECTOR_SERVICES_RUNTIME_FILES_H

#include <sys/types.h>

#include "common/util/buffer.h"

#define RUNTIME_FILES_POD_LOGS "/var/log/pods"

/* "NAMESPACE/POD" */
MUST_CHECK bool runtime_files_find_pod(const char *root, const char *uid, struct buffer *name,
                                       struct error *error);

/* `user` is the one whose rootless containers are searched too, or 0. */
MUST_CHECK bool runtime_files_find_container(const char *root, const char *id, uid_t user,
                                             struct buffer *name, struct error *error);

#endif
