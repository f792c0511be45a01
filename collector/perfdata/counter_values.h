/*
 * Leader sampling: a sample carries running counter values, and each member's period is the rise
 * since that counter's last one. So that chunks can be read alone, the scan notes for each chunk
 * the values that its counters had before it.
 */
#ifndef COLLECTOR_PERFDATA_COUNTER_VALUES_H
#define COLLECTOR_PERFDATA_COUNTER_VALUES_H

#include "collector/perfdata/events.h"

struct counter_value {
    uint64_t id;
    uint64_t tid; /* 0, unless each thread inherits a counter of its own */
    /* Values */
    uint64_t value;
    uint64_t chunk; /* in the scan: the last one that read it, plus one */
};

typedef ARRAY_OF(struct counter_value) counter_baselines;

static inline struct row_set counter_values_empty(void)
{
    return ROW_SET_OF(struct counter_value, value);
}

/* Whether a sample of this event stands for its members' samples; they are told apart by id. */
static inline bool event_reads_counters(const struct event *event)
{
    return (event->sample_type & PERF_SAMPLE_READ) && (event->read_format & PERF_FORMAT_ID);
}

/* Consumes a sample's READ field, and returns the part that counter_values_next goes through. */
struct cursor counter_values_take(const struct event *event, struct cursor *sample);

/* Gives the next counter of a sample of thread `tid`. False at the end. */
bool counter_values_next(const struct event *event, int32_t tid, struct cursor *values,
                         struct counter_value *counter);

#endif
