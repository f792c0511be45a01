/*
 * The cgroups of this host that samples can be in: those of the perf_event controller. That is
 * the tree of cgroup v2, unless the controller has one of its own in v1.
 */
#ifndef COLLECTOR_SERVICES_CGROUP_TREE_H
#define COLLECTOR_SERVICES_CGROUP_TREE_H

#include "common/util/host_file.h"

struct cgroup_tree {
    struct host_path folder; /* where it is mounted; "" if nowhere */
    bool is_v1;
    bool is_whole; /* a container is usually shown only its own part */
};

/* Fails only when memory runs out. */
MUST_CHECK bool cgroup_tree_find(struct cgroup_tree *tree, struct error *error);

/* `id` is as samples give it. The path starts at the tree's folder, and is borrowed for the call.
 */
typedef bool cgroup_tree_visitor(void *context, uint64_t id, const char *path, struct error *error);

/* Visits all but the root, up to 100,000. Passes over what vanishes or may not be read. */
MUST_CHECK bool cgroup_tree_walk(const struct cgroup_tree *tree, cgroup_tree_visitor *visit,
                                 void *context, struct error *error);

/* Where a process is. A path is "" if the host has no such tree. */
struct cgroup_membership {
    struct host_path sampled; /* in the tree above */
    bool is_sampled_in_v1;
    struct host_path systemd; /* in v1, systemd keeps its units in a tree of its own */
};

/* From a file such as /proc/PID/cgroup. False if the process has gone. */
bool cgroup_membership_read(const char *path, struct cgroup_membership *membership);

#endif
