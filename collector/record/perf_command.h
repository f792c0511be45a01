/* The arguments that make perf record carry out a plan. */
#ifndef COLLECTOR_RECORD_PERF_COMMAND_H
#define COLLECTOR_RECORD_PERF_COMMAND_H

#include "collector/record/record.h"
#include "common/util/arena.h"

/* Starts zeroed. Running out of memory is sticky. */
struct perf_command {
    string_list words; /* ends with NULL; borrowed from the request and from `memory` */
    struct arena memory;
    bool failed;
};

enum perf_purpose {
    PERF_TO_RECORD,
    PERF_TO_TRY, /* opens the same events, and skips what is slow */
};

MUST_CHECK bool perf_command_build(struct perf_command *command, const struct record_plan *plan,
                                   enum perf_purpose purpose, struct error *error);
void perf_command_release(struct perf_command *command);

/* The request's values, or their defaults. */
const char *record_request_perf(const struct record_request *request);
const char *record_request_output(const struct record_request *request);
bool record_request_is_system_wide(const struct record_request *request);

#endif
