/* Simulated recordings of the demo's program, for machines on which it cannot be recorded. */
#ifndef DEMO_SIMULATED_SHOP_H
#define DEMO_SIMULATED_SHOP_H

#include "demo/workload.h"

/* The program must have been unpacked. Each seed gives another host's addresses and samples. */
MUST_CHECK bool simulated_shop_write(enum workload_build build, const char *host, uint64_t seed,
                                     const char *path, struct error *error);

#endif
