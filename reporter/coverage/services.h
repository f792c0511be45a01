/* The CPU time of each service, in the recordings that could have shown contention. */
#ifndef REPORTER_COVERAGE_SERVICES_H
#define REPORTER_COVERAGE_SERVICES_H

#include "common/profile/profile.h"

struct coverage;

/* Measured and inferred findings each go by the recordings of their own kind. */
struct covered_service {
    uint64_t key; /* finding_id_program_key of its name */
    uint64_t evidence;
    /* Values */
    uint64_t samples;
    uint64_t unjudged_samples;
    uint64_t cpu_time_ns; /* 0 if no timer ran */
    double cores;         /* that it keeps busy on each of its hosts, added up */
};

/* Fills `coverage->services`, once its hosts are listed. False when memory runs out. */
MUST_CHECK bool services_measure(struct coverage *coverage);

/* NULL if no such recording has a sample of it. */
const struct covered_service *services_find(const struct coverage *coverage, const char *name,
                                            enum evidence evidence);

#endif
