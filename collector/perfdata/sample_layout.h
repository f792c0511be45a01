/*
 * The layout of a SAMPLE record. The scan checks samples with the code that later reads them, so
 * the two cannot disagree. It is inline because it runs for every sample of every pass.
 */
#ifndef COLLECTOR_PERFDATA_SAMPLE_LAYOUT_H
#define COLLECTOR_PERFDATA_SAMPLE_LAYOUT_H

#include "collector/perfdata/counter_values.h"
#include "collector/perfdata/recording.h"

#define ALWAYS_INLINE __attribute__((always_inline)) inline

enum {
    BRANCH_ENTRY_BYTES = 3 * sizeof(uint64_t) /* from, to, flags */
};

/* The fields of varying size, borrowed from the record. Absent ones are empty. */
struct sample_lists {
    struct cursor counters;
    struct cursor call_chain;
    struct cursor branches;
    struct cursor user_registers; /* also empty for a 32-bit task */
};

static ALWAYS_INLINE uint64_t sample_word(struct cursor *body, uint64_t present, uint64_t otherwise)
{
    return present ? cursor_u64(body) : otherwise;
}

/* The fields from IDENTIFIER to PERIOD. */
static ALWAYS_INLINE void sample_take_start(const struct event *event, struct cursor *body,
                                            struct sample *sample)
{
    uint64_t fields = event->sample_type;

    (void)sample_word(body, fields & PERF_SAMPLE_IDENTIFIER, 0);
    sample->ip = sample_word(body, fields & PERF_SAMPLE_IP, 0);
    sample->pid = fields & PERF_SAMPLE_TID ? (int32_t)cursor_u32(body) : -1;
    sample->tid = fields & PERF_SAMPLE_TID ? (int32_t)cursor_u32(body) : -1;
    sample->time_ns = sample_word(body, fields & PERF_SAMPLE_TIME, 0);
    sample->data_address = sample_word(body, fields & PERF_SAMPLE_ADDR, 0);
    (void)sample_word(body, fields & PERF_SAMPLE_ID, 0);
    (void)sample_word(body, fields & PERF_SAMPLE_STREAM_ID, 0);
    sample->cpu = SAMPLE_NO_CPU;
    if (fields & PERF_SAMPLE_CPU) {
        sample->cpu = cursor_u32(body);
        cursor_skip(body, sizeof(uint32_t));
    }
    sample->period = sample_word(body, fields & PERF_SAMPLE_PERIOD, event->period);
}

/* The fields from WEIGHT to TRANSACTION. */
static ALWAYS_INLINE void sample_take_memory(const struct event *event, struct cursor *body,
                                             struct sample *sample)
{
    uint64_t fields = event->sample_type;
    uint64_t weight = sample_word(body, fields & PERF_SAMPLE_WEIGHT_TYPE, 0);
    bool is_struct = fields & PERF_SAMPLE_WEIGHT_STRUCT;

    sample->weight = is_struct ? (uint32_t)weight : weight;
    sample->instruction_latency = is_struct ? (uint16_t)(weight >> 32) : 0;
    sample->retire_latency = is_struct ? (uint16_t)(weight >> 48) : 0;
    sample->data_src = sample_word(body, fields & PERF_SAMPLE_DATA_SRC, DATA_SRC_UNKNOWN);
    (void)sample_word(body, fields & PERF_SAMPLE_TRANSACTION, 0);
}

/* The fields from PHYS_ADDR to CODE_PAGE_SIZE. */
static ALWAYS_INLINE void sample_take_pages(const struct event *event, struct cursor *body,
                                            struct sample *sample)
{
    uint64_t fields = event->sample_type;

    sample->physical_address = sample_word(body, fields & PERF_SAMPLE_PHYS_ADDR, 0);
    (void)sample_word(body, fields & PERF_SAMPLE_CGROUP, 0);
    sample->data_page_bytes = sample_word(body, fields & PERF_SAMPLE_DATA_PAGE_SIZE, 0);
    (void)sample_word(body, fields & PERF_SAMPLE_CODE_PAGE_SIZE, 0);
}

/* For an event whose samples have a fixed size. False if the record is too short. */
static ALWAYS_INLINE bool sample_decode_fixed(const struct event *event, struct cursor body,
                                              struct sample *sample)
{
    sample_take_start(event, &body, sample);
    sample_take_memory(event, &body, sample);
    sample_take_pages(event, &body, sample);
    return !body.overrun;
}

/* For any event. False if the record is too short. */
bool sample_decode(const struct event *event, struct cursor body, struct sample *sample,
                   struct sample_lists *lists);

#endif
