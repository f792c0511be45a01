/* One round of the agent: record the whole system, and boil that down to a profile. */
#ifndef COLLECTOR_AGENT_ROUND_H
#define COLLECTOR_AGENT_ROUND_H

#include "collector/collect/collect.h"
#include "collector/record/record.h"

/* All borrowed. */
struct round_options {
    struct record_request record; /* but for its output; its byte limit is that of all scratch */
    const char *scratch_folder;   /* emptied or made for the round */
    const struct symbol_options *symbols;
    struct recording_stamp stamp;
    uint64_t dimensions;
    size_t thread_count;
    uint64_t memory_limit_bytes;
    int stop_descriptor; /* cuts the recording short, which is collected all the same */
};

enum {
    ROUND_LEAST_SCRATCH_BYTES = 4 << 20,
    ROUND_USUAL_SCRATCH_BYTES = 256 << 20,
};

/* What there is to log. It holds no pointers, so it can come from another process. */
struct round_notes {
    char summary[1024];  /* of a round that recorded */
    char warnings[8192]; /* each ends with a newline */
};

/* Starts zeroed. */
struct round_result {
    struct buffer profile; /* a .hitmap file; owned */
    struct round_notes notes;
    struct error problem; /* why the profile only says that the host cannot sample; else empty */
};

MUST_CHECK bool round_run(const struct round_options *options, struct round_result *result,
                          struct error *error);

/* Makes the profile of a round that failed. */
MUST_CHECK bool round_report_inability(const struct round_options *options,
                                       const struct error *problem, struct round_result *result,
                                       struct error *error);

void round_warn(struct round_notes *notes, const char *format, ...) PRINTF_LIKE(2);
void round_result_release(struct round_result *result);

#endif
