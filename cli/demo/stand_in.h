/* Simulated recordings of the demo's program, for machines on which it cannot be recorded. */
#ifndef CLI_DEMO_STAND_IN_H
#define CLI_DEMO_STAND_IN_H

#include "cli/demo/workload.h"

/* The program must have been unpacked. Each seed gives another host's addresses and samples. */
MUST_CHECK bool stand_in_write(enum workload_build build, const char *host, uint64_t seed,
                               const char *path, struct error *error);

#endif
