/* Checks samples as the scan meets them, and gathers them into the recording's chunks. */
#ifndef COLLECTOR_PERFDATA_CHUNK_INDEX_H
#define COLLECTOR_PERFDATA_CHUNK_INDEX_H

#include "collector/perfdata/sample_runs.h"

enum {
    RECORDING_CHUNK_BYTES = 1 << 20
};

struct chunk_index {
    struct recording *recording;
    struct row_set counters; /* the latest counter_value of each */
    bool is_open;            /* the last chunk may still grow */
    uint64_t sample_records;
};

enum sample_check {
    SAMPLES_TAKEN,
    SAMPLE_TOO_SHORT,
    SAMPLE_OUT_OF_MEMORY
};

/*
 * Consumes the whole SAMPLE record at the cursor, unless it is too short for its fields, and
 * perhaps more that follow it. `place` and `position` are those of the first.
 */
enum sample_check chunk_index_take_samples(struct chunk_index *index, struct cursor *records,
                                           struct file_extent place, uint64_t position);

/* Adds a run of the main file that was found ahead. False if it does not fit in the open chunk. */
bool chunk_index_add_run(struct chunk_index *index, const struct sample_run *run,
                         uint64_t position);

/* What follows cannot join the last chunk: it has other events, or data that is no record. */
static inline void chunk_index_cut(struct chunk_index *index)
{
    index->is_open = false;
}

#endif
