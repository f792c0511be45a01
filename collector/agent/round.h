/* One round of the agent: record the whole system, and boil that down to a profile. */
#ifndef COLLECTOR_AGENT_ROUND_H
#define COLLECTOR_AGENT_ROUND_H

#include "collector/collect/collect.h"
#include "collector/record/record.h"

/* All borrowed. */
struct round_options {
    struct record_request record; /* but for its output, which goes in `scratch_folder` */
    const char *scratch_folder;   /* made for the round, and removed with all that is in it */
    const struct symbol_options *symbols;
    struct recording_stamp stamp;
    uint64_t dimensions;
    size_t thread_count;
    int stop_descriptor; /* cuts the recording short, which is collected all the same */
};

/* Starts zeroed. */
struct round_result {
    struct buffer profile; /* a .hitmap file; owned */
    uint64_t samples;
    const char *method;    /* static */
    struct error problem;  /* why the profile only says that the host cannot sample; else empty */
    struct error leftover; /* why the raw recording is still there; else empty */
    struct error keeping_problem; /* as in the outcome of recording */
    struct error jvm_problem;     /* likewise */
    char passed_over[sizeof(((struct record_plan *)0)->passed_over)];
};

/* A host that cannot record, or cannot read its recording, still gets a profile, which says so. */
MUST_CHECK bool round_run(const struct round_options *options, struct round_result *result,
                          struct error *error);
void round_result_release(struct round_result *result);

#endif
