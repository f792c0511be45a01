/* The demo's program, in its two builds, and where it can run. */
#ifndef DEMO_WORKLOAD_H
#define DEMO_WORKLOAD_H

#include "common/util/basics.h"
#include "common/util/error.h"

enum workload_build {
    WORKLOAD_PLAIN,
    WORKLOAD_PADDED,
    WORKLOAD_BUILD_COUNT,
};

/* "plain" or "padded", and the path of its program below the current folder. Both are static. */
const char *workload_name(enum workload_build build);
const char *workload_path(enum workload_build build);

#define WORKLOAD_SOURCE_FOLDER "src"
#define WORKLOAD_SOURCE "src/shop.c"

/* Writes the program as it was built with hitmap; the plain one comes with its source. */
MUST_CHECK bool workload_unpack(enum workload_build build, struct error *error);

/* The program's two arguments. */
struct workload_cpus {
    char first[16];
    char second[16];
};

/* Two CPUs that we may use, on different cores if there are such. False if there is only one. */
bool workload_choose_cpus(struct workload_cpus *cpus);

#endif
