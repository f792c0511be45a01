/* What this machine offers for sampling, and whether we may use it. */
#ifndef COLLECTOR_RECORD_PMU_H
#define COLLECTOR_RECORD_PMU_H

#include <linux/capability.h>

#include "common/profile/sampler_table.h"
#include "common/util/basics.h"
#include "common/util/buffer.h"

enum memory_sampler {
    MEMORY_SAMPLER_NONE,
    MEMORY_SAMPLER_PEBS,
    MEMORY_SAMPLER_IBS,
    MEMORY_SAMPLER_SPE,
};

enum memory_sampler pmu_memory_sampler(void);

/* As sampler_table_find, for this machine. */
const char *pmu_find_limit(enum memory_sampler sampler, enum sampler_limit limit);

bool pmu_can_leave_out_kernel(enum memory_sampler sampler);

/* Appends the sampler's events, as perf's -e takes them. */
void pmu_append_events(enum memory_sampler sampler, uint64_t least_latency_cycles, bool user_only,
                       struct buffer *events);

/* kernel.perf_event_paranoid. False if the kernel has no perf events at all. */
bool pmu_paranoid_level(int64_t *level);

/* Debian and Ubuntu add levels above this, at which only CAP_SYS_ADMIN may record. */
enum {
    PARANOID_UPSTREAM_LIMIT = 2
};

/* Whether we hold a capability that overrides the level. */
bool pmu_is_privileged(void);

/* Such as CAP_IPC_LOCK. */
bool pmu_holds_capability(unsigned capability);

#endif
