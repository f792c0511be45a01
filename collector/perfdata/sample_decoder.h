/*
 * Decodes the body of a SAMPLE record. The scan checks samples with the code that later reads them,
 * so the two cannot disagree. The common case is inline: it runs for every sample of every pass.
 */
#ifndef COLLECTOR_PERFDATA_SAMPLE_DECODER_H
#define COLLECTOR_PERFDATA_SAMPLE_DECODER_H

#include "collector/perfdata/counter_values.h"
#include "collector/perfdata/recording.h"

enum {
    BRANCH_ENTRY_BYTES = 3 * sizeof(uint64_t) /* from, to, flags */
};

/* The fields of varying size, borrowed from the record. Those that the event lacks are not set. */
struct sample_lists {
    struct cursor counters;
    struct cursor call_chain;
    struct cursor branches;
    struct cursor user_registers; /* also empty for a 32-bit task */
    struct cursor user_stack;     /* the part that was in use */
};

/* The three runs of a sample_layout, each of which a cursor has found to be all there. */
struct field_runs {
    const uint8_t *first;
    const uint8_t *second;
    const uint8_t *third;
    bool big_endian;
};

static ALWAYS_INLINE uint64_t sample_word(const uint8_t *run, uint8_t offset, bool big_endian,
                                          uint64_t otherwise)
{
    if (offset == FIELD_ABSENT) {
        return otherwise;
    }
    struct cursor field = {.bytes = run + offset, .size = 8, .big_endian = big_endian};
    return cursor_u64(&field);
}

/* A field of two 32-bit numbers, with the first in the lower half. Both are -1 if it is absent. */
static ALWAYS_INLINE uint64_t sample_pair(const uint8_t *run, uint8_t offset, bool big_endian)
{
    uint64_t word = sample_word(run, offset, big_endian, UINT64_MAX);

    return big_endian ? word << 32 | word >> 32 : word;
}

static ALWAYS_INLINE void sample_fill(const struct event *event, struct field_runs runs,
                                      struct sample *sample)
{
    const struct sample_layout *at = &event->layout;
    bool order = runs.big_endian;
    uint64_t task = sample_pair(runs.first, at->tid, order);
    uint64_t weight = sample_word(runs.second, at->weight, order, 0);
    bool has_latencies = event->sample_type & PERF_SAMPLE_WEIGHT_STRUCT;

    sample->ip = sample_word(runs.first, at->ip, order, 0);
    sample->pid = (int32_t)task;
    sample->tid = (int32_t)(task >> 32);
    sample->time_ns = sample_word(runs.first, at->time, order, 0);
    sample->data_address = sample_word(runs.first, at->address, order, 0);
    sample->cpu = (uint32_t)sample_pair(runs.first, at->cpu, order);
    sample->period = sample_word(runs.first, at->period, order, event->period);
    sample->weight = has_latencies ? (uint32_t)weight : weight;
    sample->instruction_latency = has_latencies ? (uint16_t)(weight >> 32) : 0;
    sample->retire_latency = has_latencies ? (uint16_t)(weight >> 48) : 0;
    sample->data_src = sample_word(runs.second, at->data_src, order, DATA_SRC_UNKNOWN);
    sample->physical_address = sample_word(runs.third, at->physical_address, order, 0);
    sample->cgroup = sample_word(runs.third, at->cgroup, order, 0);
    sample->data_page_bytes = sample_word(runs.third, at->data_page_size, order, 0);
}

/* For an event whose layout is fixed, from the `fixed_bytes` that a cursor has given. */
static ALWAYS_INLINE void sample_decode_fixed(const struct event *event, const uint8_t *first,
                                              bool big_endian, struct sample *sample)
{
    const uint8_t *second = first + event->layout.first_run_bytes;
    const uint8_t *third = second + event->layout.second_run_bytes;

    sample_fill(event, (struct field_runs){first, second, third, big_endian}, sample);
}

/* A record's body in a form that is passed in registers. */
struct sample_body {
    const uint8_t *bytes;
    uint32_t size;
    bool big_endian;
};

static inline struct sample_body sample_body_of(struct cursor body)
{
    return (struct sample_body){body.bytes, (uint32_t)body.size, body.big_endian};
}

/* For any event. Both are false if the record is too short. */
bool sample_decoder_is_whole(const struct event *event, struct sample_body body);
bool sample_decoder_run(const struct event *event, struct sample_body body, struct sample *sample,
                        struct sample_lists *lists);

#endif
