/* The CPU time that the timer method left in the kernel, where it judges nothing. */
#ifndef REPORTER_COVERAGE_KERNEL_TIME_H
#define REPORTER_COVERAGE_KERNEL_TIME_H

#include "common/profile/profile.h"

struct kernel_time {
    uint64_t time_ns;
    uint64_t recordings; /* that measured it; with none, it is unknown */
};

/* Needs TABLE_TALLIES. */
struct kernel_time kernel_time_measure(const struct profile *profile);

#endif
