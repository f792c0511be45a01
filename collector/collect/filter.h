/* Which samples --time and -C let through. */
#ifndef COLLECTOR_COLLECT_FILTER_H
#define COLLECTOR_COLLECT_FILTER_H

#include "collector/collect/collect.h"
#include "common/util/number_ranges.h"

/* In nanoseconds, with both ends included. */
struct time_range {
    uint64_t first;
    uint64_t last;
};

typedef ARRAY_OF(struct time_range) time_ranges;

/* Starts zeroed. An empty list lets everything through. */
struct compiled_filter {
    time_ranges times;
    number_ranges cpus;
};

/* Reads the recording's samples if the times are percentages of it. */
MUST_CHECK bool filter_compile(const struct sample_filter *filter,
                               const struct recording *recording, struct compiled_filter *compiled,
                               struct error *error);
void filter_release(struct compiled_filter *compiled);

bool filter_admits(const struct compiled_filter *filter, const struct sample *sample);

/* Samples that the filter admitted. They are handled together so that cache misses overlap. */
struct sample_batch {
    const struct sample *samples[ROW_SET_BATCH];
    size_t count;
};

typedef bool batch_visitor(void *context, const struct sample_batch *batch, struct error *error);

/* Reads one chunk, and adds to `filtered` the samples that are not admitted. */
MUST_CHECK bool filter_visit_chunk(const struct compiled_filter *filter,
                                   struct sample_reader *reader, size_t chunk, batch_visitor *visit,
                                   void *context, uint64_t *filtered, struct error *error);

#endif
