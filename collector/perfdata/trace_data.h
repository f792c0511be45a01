/*
 * Hardware trace (AUX) data, as the scan finds it. It can be decoded only afterwards, when the
 * threads are known. Starts zeroed. Each function that returns bool fails only when memory runs
 * out.
 */
#ifndef COLLECTOR_PERFDATA_TRACE_DATA_H
#define COLLECTOR_PERFDATA_TRACE_DATA_H

#include "collector/perfdata/contents.h"

enum trace_kind {
    TRACE_NONE,
    TRACE_INTEL_PT,
    TRACE_INTEL_BTS,
    TRACE_CORESIGHT,
    TRACE_ARM_SPE
};

/* The payload of one AUXTRACE record. Those of one queue, in file order, make one stream. */
struct trace_buffer {
    struct file_extent payload;
    struct moment moment; /* its time is that of the latest side-band record before it */
    uint32_t queue;
    int32_t tid;
    uint32_t cpu;
};

struct task_switch {
    uint32_t cpu;
    int32_t next_tid;
    uint64_t time_ns;
    size_t order;
};

/* Turns the hardware's counter into perf's time. */
struct trace_clock {
    uint64_t shift;
    uint64_t multiplier;
    uint64_t zero;
    uint64_t cycles;
    uint64_t mask;
    bool is_short;
};

struct trace_data {
    uint32_t kind;
    ARRAY_OF(uint64_t) words; /* the rest of AUXTRACE_INFO, whose meaning depends on the kind */
    struct trace_clock clock;
    uint64_t latest_ns; /* of the side-band records so far */
    ARRAY_OF(struct trace_buffer) buffers;
    ARRAY_OF(struct task_switch) switches; /* kept for Arm SPE alone */
};

/* These two read a record's body, and leave its overrun set if it is too short. */
MUST_CHECK bool trace_data_read_info(struct trace_data *trace, struct cursor *body);
void trace_data_read_clock(struct trace_data *trace, struct cursor *body);

MUST_CHECK bool trace_data_add_switch(struct trace_data *trace, uint32_t cpu, uint64_t time_ns,
                                      int32_t next_tid);

uint64_t trace_clock_time_ns(const struct trace_clock *clock, uint64_t counter);

/* What to call data that we do not decode, or NULL if there is none. */
const char *trace_data_skipped(const struct trace_data *trace);

void trace_data_release(struct trace_data *trace);

#endif
