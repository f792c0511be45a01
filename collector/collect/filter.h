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

static inline bool time_ranges_admit(const time_ranges *ranges, uint64_t time_ns)
{
    for (size_t i = 0; i < ranges->count; i++) {
        if (time_ns >= ranges->items[i].first && time_ns <= ranges->items[i].last) {
            return true;
        }
    }
    return ranges->count == 0;
}

static inline bool filter_admits(const struct compiled_filter *filter, const struct sample *sample)
{
    return (sample->time_ns == 0 || time_ranges_admit(&filter->times, sample->time_ns)) &&
           number_ranges_admit(&filter->cpus, sample->cpu);
}

#endif
