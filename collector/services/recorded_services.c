#include "collector/services/recorded_services.h"

#include <pthread.h>

#include "collector/services/service_names.h"

struct recorded_services {
    const struct recording *recording;
    pthread_mutex_t lock;
    struct service_names names;
};

bool recorded_services_new(const struct recording *recording, const char *host,
                           struct recorded_services **services, struct error *error)
{
    const struct recording_info *info = recording_info(recording);
    struct recorded_services *made = malloc(sizeof(*made));

    if (!made) {
        return failure_memory(error);
    }
    *made = (struct recorded_services){
        .recording = recording, .lock = PTHREAD_MUTEX_INITIALIZER, .names = service_names_empty()};
    made->names.hosts[0] = info->host;
    made->names.hosts[1] = host;
    if (!service_names_decode(&made->names, info->service_facts, error)) {
        recorded_services_free(made);
        return false;
    }
    *services = made;
    return true;
}

void recorded_services_free(struct recorded_services *services)
{
    if (services) {
        (void)pthread_mutex_destroy(&services->lock);
        service_names_release(&services->names);
        free(services);
    }
}

static bool find_name(struct recorded_services *services, space_id space, uint64_t cgroup,
                      struct service_name *name, struct error *error)
{
    struct service_names *names = &services->names;
    const char *path = recording_cgroup_path(services->recording, cgroup);
    int32_t pid = machine_process_of_space(recording_machine(services->recording), space);

    if ((!path && !service_names_kept_path(names, PATH_OF_CGROUP, cgroup, &path, error)) ||
        !service_names_find(names, path, name, error)) {
        return false;
    }
    return name->text || pid <= 0 ||
           (service_names_kept_path(names, PATH_OF_PROCESS, (uint64_t)pid, &path, error) &&
            service_names_find(names, path, name, error));
}

bool recorded_services_find(struct recorded_services *services, space_id space, uint64_t cgroup,
                            const char **name, struct error *error)
{
    struct service_name found = {0};

    (void)pthread_mutex_lock(&services->lock);
    bool searched = find_name(services, space, cgroup, &found, error);
    (void)pthread_mutex_unlock(&services->lock);
    *name = found.text;
    return searched;
}
