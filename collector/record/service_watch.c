#include "collector/record/service_watch.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>

#include "collector/perfdata/appendix.h"
#include "collector/record/budget.h"
#include "collector/record/perf_command.h"
#include "collector/services/cgroup_tree.h"
#include "common/util/timestamp.h"

enum {
    START_TIME_FIELD = 22 /* of /proc/PID/stat; the command, in brackets, is the second */
};

struct watched_process {
    uint64_t pid;
    /* Values */
    uint64_t start_ticks; /* of the first process with this pid */
};

struct service_watch service_watch_empty(const struct record_plan *plan)
{
    return (struct service_watch){
        .plan = plan,
        .names = service_names_empty(),
        .processes = ROW_SET_OF(struct watched_process, start_ticks),
    };
}

void service_watch_release(struct service_watch *watch)
{
    service_names_release(&watch->names);
    row_set_release(&watch->processes);
}

static struct host_path file_of_process(pid_t pid, const char *leaf)
{
    struct host_path path;

    (void)snprintf(path.text, sizeof(path.text), "/proc/%d/%s", pid, leaf);
    return path;
}

static bool read_start_ticks(pid_t pid, uint64_t *ticks)
{
    struct host_file stat;

    (void)host_file_read(file_of_process(pid, "stat").text, &stat);
    const char *next = strrchr(stat.text, ')');
    for (int field = 2; next && field < START_TIME_FIELD; field++) {
        next = strchr(next + 1, ' ');
    }
    *ticks = next ? strtoull(next, NULL, 10) : 0;
    return next;
}

/* A pid that two processes have had names neither. */
static bool keep_process(struct service_watch *watch, pid_t pid, const char *path,
                         struct error *error)
{
    size_t known = watch->processes.count;
    uint64_t start_ticks;

    if (!read_start_ticks(pid, &start_ticks)) {
        return true;
    }
    struct watched_process *process = row_set_upsert(&watch->processes, &(uint64_t){(uint64_t)pid});
    if (!process) {
        return failure_memory(error);
    }
    if (watch->processes.count > known) {
        process->start_ticks = start_ticks;
    }
    if (process->start_ticks != start_ticks) {
        return service_names_keep_path(&watch->names, PATH_OF_PROCESS, process->pid, "", error);
    }
    /* v1 shows a process that is exiting in the root, which must not replace its path. */
    return !service_names_can_name(path) ||
           service_names_keep_path(&watch->names, PATH_OF_PROCESS, process->pid, path, error);
}

static bool add_process(struct service_watch *watch, pid_t pid, struct error *error)
{
    struct cgroup_membership membership;
    struct service_name name;

    if (!cgroup_membership_read(file_of_process(pid, "cgroup").text, &membership)) {
        return true;
    }
    bool is_sampled = service_names_can_name(membership.sampled.text);
    const char *path = is_sampled ? membership.sampled.text : membership.systemd.text;
    bool samples_tell = watch->plan->has_cgroups && (is_sampled || !membership.systemd.text[0]);
    return service_names_find(&watch->names, path, &name, error) &&
           (samples_tell || keep_process(watch, pid, path, error));
}

bool service_watch_add_map(struct service_watch *watch, const struct watched_map *map,
                           struct error *error)
{
    if (map->pid == watch->latest_pid && map->mapped_at_ns < watch->latest_read_ns) {
        return true;
    }
    watch->latest_pid = map->pid;
    watch->latest_read_ns = timestamp_now();
    return add_process(watch, map->pid, error);
}

/* Some have been forked or moved since they last mapped anything. */
static bool add_every_process(struct service_watch *watch, struct error *error)
{
    DIR *proc = opendir("/proc");
    bool added = true;

    if (!proc) {
        return errno != ENOMEM || failure_memory(error);
    }
    for (const struct dirent *entry; added && (entry = readdir(proc));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);

        added = pid <= 0 || add_process(watch, pid, error);
    }
    (void)closedir(proc);
    return added;
}

/*
 * perf stops listing cgroups at the first that vanishes or may not be read, and when it follows a
 * command it hears only of those that the command makes.
 */
static bool add_cgroup(void *context, uint64_t id, const char *path, struct error *error)
{
    struct service_watch *watch = context;

    return !service_names_can_name(path) ||
           service_names_keep_path(&watch->names, PATH_OF_CGROUP, id, path, error);
}

static bool add_every_cgroup(struct service_watch *watch, struct error *error)
{
    struct cgroup_tree tree;

    return cgroup_tree_find(&tree, error) && cgroup_tree_walk(&tree, add_cgroup, watch, error);
}

bool service_watch_finish(struct service_watch *watch, struct error *error)
{
    CLEANUP(buffer_release) struct buffer facts = {0};
    const struct record_plan *plan = watch->plan;

    if ((record_plan_is_system_wide(plan) && !add_every_process(watch, error)) ||
        (plan->has_cgroups && !add_every_cgroup(watch, error))) {
        return false;
    }
    service_names_encode(&watch->names, &facts);
    if (facts.size > budget_room_left(plan)) {
        return failure(error, "those of services did not fit in the scratch limit");
    }
    return buffer_check(&facts, error) &&
           (facts.size == 0 ||
            appendix_write(record_request_output(plan->request), APPENDIX_SERVICES, &facts, error));
}
