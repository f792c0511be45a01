/* The workload that a pod belongs to, told from what Kubernetes' controllers add to its name. */
#ifndef COLLECTOR_SERVICES_WORKLOAD_H
#define COLLECTOR_SERVICES_WORKLOAD_H

#include <stddef.h>

/* Each gives the length of the start of `pod` that names the workload. */
size_t workload_of_pod(const char *pod);

/* The kubelet ends the name of a static pod with that of its node. All of it, if that is another.
 */
size_t workload_of_static_pod(const char *pod, const char *host);

#endif
