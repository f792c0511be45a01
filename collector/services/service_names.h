/*
 * Turns a cgroup into the name of a service: a pod's workload, else a container, else a unit.
 *
 * What has to be found out on the recorded host is kept as facts, each a key and a text, which
 * `hitmap record` stores with the recording:
 *
 *     pod/UID        NAMESPACE/POD
 *     container/ID   its name
 *     cgroup/ID      its path, in case perf did not list it
 *     process/PID    its cgroup's path, where its samples cannot tell
 *
 * A pod or a container with no fact is looked for in the local files, once. Names are untrusted
 * text. Functions fail only when memory runs out, and are not safe from many threads.
 */
#ifndef COLLECTOR_SERVICES_SERVICE_NAMES_H
#define COLLECTOR_SERVICES_SERVICE_NAMES_H

#include "common/util/buffer.h"
#include "common/util/cursor.h"
#include "common/util/string_pool.h"

struct service_names {
    const char *root; /* borrowed; see runtime_files.h */
    /* Borrowed, and may be NULL: names that this host may have as a node of Kubernetes. */
    const char *hosts[2];
    struct string_pool text;
    struct row_set facts;
};

struct service_names service_names_empty(void);
void service_names_release(struct service_names *names);

enum service_kind {
    SERVICE_KIND_NONE,
    SERVICE_KIND_POD,
    SERVICE_KIND_CONTAINER,
    SERVICE_KIND_UNIT,
};

struct service_name {
    enum service_kind kind;
    const char *text; /* borrowed from the names; NULL with SERVICE_KIND_NONE */
    bool is_only_id;  /* no file names the pod or the container */
};

/* Whether the path would get a name. Reads no file. */
bool service_names_can_name(const char *path);

MUST_CHECK bool service_names_find(struct service_names *names, const char *path,
                                   struct service_name *name, struct error *error);

enum path_owner {
    PATH_OF_CGROUP,
    PATH_OF_PROCESS,
};

/* Replaces the path that is kept for this id; "" forgets it. */
MUST_CHECK bool service_names_keep_path(struct service_names *names, enum path_owner owner,
                                        uint64_t id, const char *path, struct error *error);

/* Borrowed from the names; "" if none is kept. */
MUST_CHECK bool service_names_kept_path(struct service_names *names, enum path_owner owner,
                                        uint64_t id, const char **path, struct error *error);

/* The stored form: each key and each text, ended by a NUL. Unknown keys are ignored. */
void service_names_encode(const struct service_names *names, struct buffer *stored);
MUST_CHECK bool service_names_decode(struct service_names *names, struct cursor stored,
                                     struct error *error);

#endif
