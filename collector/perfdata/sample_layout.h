/*
 * Where the fields of an event's samples lie, worked out once from its sample_type.
 *
 * A sample has three runs of 8-byte fields; the fields of varying size lie between and after them.
 */
#ifndef COLLECTOR_PERFDATA_SAMPLE_LAYOUT_H
#define COLLECTOR_PERFDATA_SAMPLE_LAYOUT_H

#include <stdbool.h>
#include <stdint.h>

enum {
    FIELD_ABSENT = UINT8_MAX
};

/* A field's offset counts from the start of its run. */
struct sample_layout {
    uint8_t first_run_bytes;
    uint8_t ip;
    uint8_t tid;
    uint8_t time;
    uint8_t address;
    uint8_t cpu;
    uint8_t period;

    uint8_t second_run_bytes;
    uint8_t weight;
    uint8_t data_src;

    uint8_t third_run_bytes;
    uint8_t physical_address;
    uint8_t cgroup;
    uint8_t data_page_size;

    bool is_fixed; /* there is nothing but the three runs */
    uint8_t fixed_bytes;
};

struct sample_layout sample_layout_of(uint64_t sample_type);

#endif
