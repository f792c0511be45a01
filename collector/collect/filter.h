/* Which samples --time and -C let through. */
#ifndef COLLECTOR_COLLECT_FILTER_H
#define COLLECTOR_COLLECT_FILTER_H

#include "collector/collect/collect.h"

struct closed_range {
    uint64_t first;
    uint64_t last;
};

typedef ARRAY_OF(struct closed_range) range_list;

/* Starts zeroed. An empty list lets everything through. */
struct compiled_filter {
    range_list times;
    range_list cpus;
};

/* Reads the recording's samples if the times are percentages of it. */
MUST_CHECK bool filter_compile(const struct sample_filter *filter,
                               const struct recording *recording, struct compiled_filter *compiled,
                               struct error *error);
void filter_release(struct compiled_filter *compiled);

static inline bool range_list_admits(const range_list *ranges, uint64_t value)
{
    for (size_t i = 0; i < ranges->count; i++) {
        if (value >= ranges->items[i].first && value <= ranges->items[i].last) {
            return true;
        }
    }
    return ranges->count == 0;
}

static inline bool filter_admits(const struct compiled_filter *filter, const struct sample *sample)
{
    return (sample->time_ns == 0 || range_list_admits(&filter->times, sample->time_ns)) &&
           range_list_admits(&filter->cpus, sample->cpu);
}

#endif
