#include "collector/collect/stacks.h"

#include "collector/collect/code.h"

struct stack_entry {
    uint64_t address;
    uint8_t mode;
};

static uint8_t mode_of_marker(uint64_t marker, uint8_t current)
{
    switch (marker) {
    case PERF_CONTEXT_KERNEL:
        return PERF_RECORD_MISC_KERNEL;
    case PERF_CONTEXT_USER:
        return PERF_RECORD_MISC_USER;
    case PERF_CONTEXT_HV:
        return PERF_RECORD_MISC_HYPERVISOR;
    case PERF_CONTEXT_GUEST_KERNEL:
        return PERF_RECORD_MISC_GUEST_KERNEL;
    case PERF_CONTEXT_GUEST_USER:
        return PERF_RECORD_MISC_GUEST_USER;
    default:
        return current;
    }
}

/* Takes the markers out. Returns how many entries there are, innermost first. */
static size_t read_entries(const struct sample *sample, struct stack_entry *entries, size_t limit)
{
    uint8_t mode = sample->mode;
    size_t count = 0;

    for (size_t i = 0; sample->stack && i < sample->stack_depth && count < limit; i++) {
        if (sample->stack[i] >= PERF_CONTEXT_MAX) {
            mode = mode_of_marker(sample->stack[i], mode);
        } else {
            entries[count++] = (struct stack_entry){sample->stack[i], mode};
        }
    }
    return count;
}

unsigned stacks_reader_extras(const struct recording_info *info)
{
    return info->sample_types & PERF_SAMPLE_CALLCHAIN ? SAMPLE_STACKS : 0U;
}

bool stacks_find_callers(struct worker *worker, const struct sample *sample, space_id space,
                         struct callers *callers, struct error *error)
{
    struct stack_entry entries[NEAREST_CALLERS + 1];
    size_t count = read_entries(sample, entries, LENGTH_OF(entries));
    const struct code *code =
        code_at(worker, sample->mode, space, sample->ip, sample->time_ns, error);

    if (!code) {
        return false;
    }
    /* The first entry is where the sample was taken, not a caller. */
    for (size_t i = 1; i < count; i++) {
        const struct stack_entry *entry = &entries[i];

        /* Without frame pointers, the chain runs on through whatever the register held. With no
         * binary at hand, maps may be missing too, and the chain is kept as perf shows it. */
        if (code->location.image && entry->mode == PERF_RECORD_MISC_USER &&
            !worker_mapping(worker, space, entry->address, sample->time_ns)->mapping) {
            break;
        }
        callers->addresses[i - 1] = entry->address;
        callers->modes |= (uint64_t)entry->mode << 8 * (i - 1);
    }
    return true;
}

static bool add_frames(struct worker *worker, const struct stack_entry *entries, size_t count,
                       space_id space, uint64_t time_ns, row_id *frame, struct error *error)
{
    *frame = 0;
    for (size_t depth = 0; depth < count; depth++) {
        const struct stack_entry *entry = &entries[count - 1 - depth];
        struct code *code = code_at(worker, entry->mode, space, entry->address, time_ns, error);

        if (!code || !code_need_function(worker, code, error)) {
            return false;
        }
        struct frame_row row = {.depth = depth, .caller = *frame, .function = code->function};
        if (!profile_add_row(worker->profile, TABLE_FRAMES, &row, frame, error)) {
            return false;
        }
    }
    return true;
}

bool stacks_add_callers(struct worker *worker, const struct callers *callers, space_id space,
                        uint64_t time_ns, row_id *frame, struct error *error)
{
    struct stack_entry entries[NEAREST_CALLERS];
    size_t count = 0;

    for (; count < NEAREST_CALLERS && callers->addresses[count]; count++) {
        entries[count].address = callers->addresses[count];
        entries[count].mode = (uint8_t)(callers->modes >> 8 * count);
    }
    return add_frames(worker, entries, count, space, time_ns, frame, error);
}

bool stacks_add_sample(struct worker *worker, const struct sample *sample, space_id space,
                       row_id *frame, struct error *error)
{
    struct stack_entry entries[STACK_DEPTH_LIMIT];
    size_t count = read_entries(sample, entries, STACK_DEPTH_LIMIT);

    return add_frames(worker, entries, count, space, sample->time_ns, frame, error);
}
