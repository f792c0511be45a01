/* SPE records no cgroup. This finds each thread's from the recording's other samples. */
#ifndef COLLECTOR_PERFDATA_SPE_THREAD_CGROUPS_H
#define COLLECTOR_PERFDATA_SPE_THREAD_CGROUPS_H

#include "collector/machine/timeline.h"
#include "collector/perfdata/contents.h"

/* Fills an empty timeline, in one pass over the samples that the recording has so far. */
MUST_CHECK bool thread_cgroups_find(const struct recording *recording, struct timeline *cgroups,
                                    struct error *error);

/*
 * The cgroup that the sample's thread was last seen to enter, or else its process; before that,
 * the first one. 0 if the process has no other sample between the same two execs.
 */
uint64_t thread_cgroups_of(const struct timeline *cgroups, const struct machine *machine,
                           const struct sample *sample);

#endif
