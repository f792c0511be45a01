/*
 * Runs of samples that lie back to back and are whole.
 *
 * Only a walk from the start tells where the records of a file begin, but other threads can look
 * for runs in its midst. The walk may pass over such a run once it arrives at its very start; one
 * that only looked like samples is never arrived at.
 */
#ifndef COLLECTOR_PERFDATA_SAMPLE_RUNS_H
#define COLLECTOR_PERFDATA_SAMPLE_RUNS_H

#include "collector/perfdata/contents.h"

struct sample_run {
    uint64_t offset; /* only of one that was found ahead */
    uint64_t size;
    uint64_t count;
    uint64_t events; /* a bit for each that owns some */
};

/*
 * Consumes samples until `room` bytes are taken. Stops early at any other record, and at a sample
 * that is too short, reads counters, or has no owner among the first 64 events.
 */
struct sample_run sample_run_take(const struct event_table *table, struct cursor *records,
                                  size_t room);

/* Starts zeroed. The caller frees `found.items`. */
struct sample_runs_ahead {
    ARRAY_OF(struct sample_run) found; /* by offset */
    size_t passed;
    size_t event_count; /* they were checked against so many */
};

/* Looks for them in the records of the main file. It may find none, or only some. */
MUST_CHECK bool sample_runs_find_ahead(const struct recording *recording,
                                       struct file_extent records, struct sample_runs_ahead *ahead,
                                       struct error *error);

/* The first that starts at the offset or after it, or NULL. The offset must never fall. */
const struct sample_run *sample_runs_next(struct sample_runs_ahead *ahead, uint64_t offset);

#endif
