#include "collector/perfdata/sample_layout.h"

#include <linux/perf_event.h>

enum {
    VARYING_FIELDS = PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW |
                     PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER |
                     PERF_SAMPLE_REGS_INTR | PERF_SAMPLE_AUX
};

/* Appends a field to a run if it is present, and returns its offset. */
static uint8_t place(uint8_t *run_bytes, uint64_t present)
{
    uint8_t offset = *run_bytes;

    if (!present) {
        return FIELD_ABSENT;
    }
    *run_bytes += sizeof(uint64_t);
    return offset;
}

struct sample_layout sample_layout_of(uint64_t sample_type)
{
    struct sample_layout layout = {.is_fixed = !(sample_type & VARYING_FIELDS)};
    uint8_t *run = &layout.first_run_bytes;

    (void)place(run, sample_type & PERF_SAMPLE_IDENTIFIER);
    layout.ip = place(run, sample_type & PERF_SAMPLE_IP);
    layout.tid = place(run, sample_type & PERF_SAMPLE_TID);
    layout.time = place(run, sample_type & PERF_SAMPLE_TIME);
    layout.address = place(run, sample_type & PERF_SAMPLE_ADDR);
    (void)place(run, sample_type & PERF_SAMPLE_ID);
    (void)place(run, sample_type & PERF_SAMPLE_STREAM_ID);
    layout.cpu = place(run, sample_type & PERF_SAMPLE_CPU);
    layout.period = place(run, sample_type & PERF_SAMPLE_PERIOD);

    run = &layout.second_run_bytes;
    layout.weight = place(run, sample_type & PERF_SAMPLE_WEIGHT_TYPE);
    layout.data_src = place(run, sample_type & PERF_SAMPLE_DATA_SRC);
    (void)place(run, sample_type & PERF_SAMPLE_TRANSACTION);

    run = &layout.third_run_bytes;
    layout.physical_address = place(run, sample_type & PERF_SAMPLE_PHYS_ADDR);
    layout.cgroup = place(run, sample_type & PERF_SAMPLE_CGROUP);
    layout.data_page_size = place(run, sample_type & PERF_SAMPLE_DATA_PAGE_SIZE);
    (void)place(run, sample_type & PERF_SAMPLE_CODE_PAGE_SIZE);

    layout.fixed_bytes =
        (uint8_t)(layout.first_run_bytes + layout.second_run_bytes + layout.third_run_bytes);
    return layout;
}
