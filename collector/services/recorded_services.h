/* The services of one recording's cgroups. Each is named when it is first asked for. */
#ifndef COLLECTOR_SERVICES_RECORDED_SERVICES_H
#define COLLECTOR_SERVICES_RECORDED_SERVICES_H

#include "collector/perfdata/recording.h"

struct recorded_services;

/* Borrows the recording, and `host`: what the user calls the recorded host, or NULL. */
MUST_CHECK bool recorded_services_new(const struct recording *recording, const char *host,
                                      struct recorded_services **services, struct error *error);
void recorded_services_free(struct recorded_services *services); /* accepts NULL */

/*
 * The name is untrusted, borrowed from `services`, and NULL if the cgroup gives none. Safe from
 * many threads, which all get the same answer.
 */
MUST_CHECK bool recorded_services_find(struct recorded_services *services, space_id space,
                                       uint64_t cgroup, const char **name, struct error *error);

#endif
