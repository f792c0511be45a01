#include "collector/perfdata/sample_decoder.h"

static ALWAYS_INLINE struct cursor take_items(struct cursor *body, uint64_t count,
                                              size_t item_bytes)
{
    /* Any count that large overruns a record, and the product then cannot overflow. */
    return cursor_slice(body, min_u64(count, UINT32_MAX) * item_bytes);
}

static ALWAYS_INLINE struct cursor take_branches(const struct event *event, struct cursor *body)
{
    uint64_t count = cursor_u64(body);

    if (event->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX) {
        cursor_skip(body, sizeof(uint64_t));
    }
    struct cursor branches = take_items(body, count, BRANCH_ENTRY_BYTES);
    if (event->branch_sample_type & BRANCH_HAS_COUNTERS) {
        (void)take_items(body, count, sizeof(uint64_t));
    }
    return branches;
}

static ALWAYS_INLINE void skip_vector_registers(struct cursor *body)
{
    uint64_t vectors = min_u64(cursor_u64(body), UINT16_MAX);
    uint64_t vector_words = min_u64(cursor_u64(body), UINT16_MAX);
    uint64_t predicates = min_u64(cursor_u64(body), UINT16_MAX);
    uint64_t predicate_words = min_u64(cursor_u64(body), UINT16_MAX);

    (void)take_items(body, vectors * vector_words + predicates * predicate_words, sizeof(uint64_t));
}

/* Empty unless the task had the 64-bit ABI. */
static ALWAYS_INLINE struct cursor take_registers(uint64_t mask, struct cursor *body)
{
    uint64_t abi = cursor_u64(body);
    uint64_t count = abi == PERF_SAMPLE_REGS_ABI_NONE ? 0 : (uint64_t)__builtin_popcountll(mask);
    struct cursor registers = take_items(body, count, sizeof(uint64_t));

    if (abi & REGISTERS_HAVE_SIMD) {
        skip_vector_registers(body);
    }
    return abi & PERF_SAMPLE_REGS_ABI_64 ? registers : cursor_over(NULL, 0);
}

static ALWAYS_INLINE struct cursor take_user_stack(struct cursor *body)
{
    struct cursor stack = cursor_slice(body, cursor_u64(body));
    uint64_t used_bytes = stack.size ? cursor_u64(body) : 0;

    return cursor_slice(&stack, min_u64(used_bytes, stack.size));
}

/* The fields from READ to STACK_USER. */
static ALWAYS_INLINE void take_lists(const struct event *event, struct cursor *body,
                                     struct sample_lists *lists)
{
    uint64_t fields = event->sample_type;

    if (fields & PERF_SAMPLE_READ) {
        struct cursor rest = *body; /* so that `body` itself can stay in registers */

        lists->counters = counter_values_take(event, &rest);
        *body = rest;
    }
    if (fields & PERF_SAMPLE_CALLCHAIN) {
        lists->call_chain = take_items(body, cursor_u64(body), sizeof(uint64_t));
    }
    if (fields & PERF_SAMPLE_RAW) {
        cursor_skip(body, cursor_u32(body));
    }
    if (fields & PERF_SAMPLE_BRANCH_STACK) {
        lists->branches = take_branches(event, body);
    }
    if (fields & PERF_SAMPLE_REGS_USER) {
        lists->user_registers = take_registers(event->user_register_mask, body);
    }
    if (fields & PERF_SAMPLE_STACK_USER) {
        lists->user_stack = take_user_stack(body);
    }
}

static ALWAYS_INLINE bool take_fields(const struct event *event, struct cursor body,
                                      struct field_runs *runs, struct sample_lists *lists)
{
    runs->big_endian = body.big_endian;
    runs->first = cursor_bytes(&body, event->layout.first_run_bytes);
    take_lists(event, &body, lists);
    runs->second = cursor_bytes(&body, event->layout.second_run_bytes);
    if (event->sample_type & PERF_SAMPLE_REGS_INTR) {
        (void)take_registers(event->interrupt_register_mask, &body);
    }
    runs->third = cursor_bytes(&body, event->layout.third_run_bytes);
    if (event->sample_type & PERF_SAMPLE_AUX) {
        cursor_skip(&body, cursor_u64(&body));
    }
    return !body.overrun;
}

static ALWAYS_INLINE struct cursor cursor_of(struct sample_body body)
{
    return (struct cursor){.bytes = body.bytes, .size = body.size, .big_endian = body.big_endian};
}

bool sample_decoder_is_whole(const struct event *event, struct sample_body body)
{
    struct field_runs runs;
    struct sample_lists lists;

    return take_fields(event, cursor_of(body), &runs, &lists);
}

bool sample_decoder_run(const struct event *event, struct sample_body body, struct sample *sample,
                        struct sample_lists *lists)
{
    struct field_runs runs;

    if (!take_fields(event, cursor_of(body), &runs, lists)) {
        return false;
    }
    sample_fill(event, runs, sample);
    return true;
}
