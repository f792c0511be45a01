#include "collector/perfdata/trace_data.h"

bool trace_data_read_info(struct trace_data *trace, struct cursor *body)
{
    trace->kind = cursor_u32(body);
    cursor_skip(body, sizeof(uint32_t));
    trace->words.count = 0;
    while (cursor_left(body) >= sizeof(uint64_t)) {
        if (!ARRAY_PUSH(&trace->words, cursor_u64(body))) {
            return false;
        }
    }
    return true;
}

void trace_data_read_clock(struct trace_data *trace, struct cursor *body)
{
    struct trace_clock *clock = &trace->clock;

    clock->shift = min_u64(cursor_u64(body), 63);
    clock->multiplier = cursor_u64(body);
    clock->zero = cursor_u64(body);

    /* Writers before Linux 5.10 stop here. */
    struct cursor rest = *body;
    clock->cycles = cursor_u64(&rest);
    clock->mask = cursor_u64(&rest);
    cursor_skip(&rest, 1); /* whether `zero` is valid */
    clock->is_short = cursor_u8(&rest) && !rest.overrun;
}

bool trace_data_add_switch(struct trace_data *trace, uint32_t cpu, uint64_t time_ns,
                           int32_t next_tid)
{
    struct task_switch change = {cpu, next_tid, time_ns, trace->switches.count};

    return trace->kind != TRACE_ARM_SPE || ARRAY_PUSH(&trace->switches, change);
}

uint64_t trace_clock_time_ns(const struct trace_clock *clock, uint64_t counter)
{
    if (clock->is_short) {
        counter = clock->cycles + ((counter - clock->cycles) & clock->mask);
    }
    return clock->zero + (uint64_t)((uint128)counter * clock->multiplier >> clock->shift);
}

const char *trace_data_skipped(const struct trace_data *trace)
{
    if (trace->buffers.count == 0) {
        return NULL;
    }
    switch (trace->kind) {
    case TRACE_ARM_SPE:
        return NULL;
    case TRACE_INTEL_PT:
        return "Intel PT";
    case TRACE_INTEL_BTS:
        return "Intel BTS";
    case TRACE_CORESIGHT:
        return "CoreSight";
    default:
        return "AUX";
    }
}

void trace_data_release(struct trace_data *trace)
{
    free(trace->words.items);
    free(trace->buffers.items);
    free(trace->switches.items);
    *trace = (struct trace_data){0};
}
