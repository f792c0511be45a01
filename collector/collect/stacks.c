#include "collector/collect/stacks.h"

#include "collector/collect/code.h"

enum {
    /* Each further one splits an access into more rows, and seldom helps to name it. */
    UNWOUND_OWN_FRAMES = 3,
    NEARBY_CODE_BYTES = 32, /* taken as one function where there are no symbols */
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

size_t stacks_read_entries(const struct sample *sample, struct stack_entry *entries, size_t limit)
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
    return (info->sample_types & PERF_SAMPLE_CALLCHAIN ? SAMPLE_STACKS : 0U) |
           (info->sample_types & PERF_SAMPLE_STACK_USER ? SAMPLE_REGISTERS | SAMPLE_USER_STACKS
                                                        : 0U);
}

bool stacks_start_unwinding(const struct worker *worker, const struct sample *sample,
                            uint16_t elf_machine, struct unwind_frame *frame)
{
    uint64_t mask = worker->collection->info->events[sample->event].user_register_mask;

    return sample->user_registers && sample->user_stack_words &&
           unwind_start(elf_machine, mask, sample->user_registers,
                        sample->user_registers + __builtin_popcountll(mask),
                        sample->user_stack_words, frame);
}

struct caller_search {
    struct worker *worker;
    const struct sample *sample;
    space_id space;
    struct callers *callers;
    size_t count;
    size_t own_count; /* of the frames so far, the sample's among them */
};

/* As code_at, and counts the frame. */
static struct code *visit(struct caller_search *search, uint8_t mode, uint64_t address,
                          struct error *error)
{
    struct code *code =
        code_at(search->worker, mode, search->space, address, search->sample->time_ns, error);

    search->own_count += code && !code_role(code);
    return code;
}

static bool has_room(const struct caller_search *search)
{
    return search->count < (search->own_count ? NEAREST_CALLERS : CALLER_LIMIT);
}

static bool is_mapped(const struct caller_search *search, uint64_t address)
{
    return worker_mapping(search->worker, search->space, address, search->sample->time_ns)
               ->mapping != NULL;
}

static void add_caller(struct caller_search *search, uint8_t mode, uint64_t address)
{
    search->callers->addresses[search->count] = address;
    search->callers->modes |= (uint64_t)mode << 8 * search->count++;
}

static bool take_recorded(struct caller_search *search, bool has_binary, struct error *error)
{
    struct stack_entry entries[CALLER_LIMIT + 1];
    size_t count = stacks_read_entries(search->sample, entries,
                                       1 + (has_binary ? CALLER_LIMIT : NEAREST_CALLERS));

    /* The first entry is where the sample was taken, not a caller. */
    for (size_t i = 1; i < count && has_room(search); i++) {
        const struct stack_entry *entry = &entries[i];

        /* Without frame pointers, the chain runs on through whatever the register held. With no
         * binary at hand, maps may be missing too, and the chain is kept as perf shows it. */
        if (has_binary && entry->mode == PERF_RECORD_MISC_USER &&
            !is_mapped(search, entry->address)) {
            break;
        }
        add_caller(search, entry->mode, entry->address);
        search->callers->are_calls = search->sample->stack_has_calls;
        if (!search->own_count && !visit(search, entry->mode, entry->address, error)) {
            return false;
        }
    }
    return true;
}

/* A hardware sample may get its registers some time after its access, in another function. */
static bool is_same_function(const struct location *a, const struct location *b)
{
    uint64_t distance = max_u64(a->address, b->address) - min_u64(a->address, b->address);

    return a->image == b->image && a->symbol == b->symbol &&
           (a->symbol || distance < NEARBY_CODE_BYTES);
}

static bool unwind(struct caller_search *search, struct location sampled, struct error *error)
{
    const struct sample *sample = search->sample;
    struct unwind_frame frame;

    if (!stacks_start_unwinding(search->worker, sample, image_elf_machine(sampled.image), &frame)) {
        return true;
    }
    search->own_count = 0;
    struct code *code = visit(search, sample->mode, frame.address, error);
    if (code && !is_same_function(&code->location, &sampled)) {
        return true;
    }
    while (code && has_room(search) && search->own_count < UNWOUND_OWN_FRAMES) {
        if (!code_need_rule(search->worker, code, error)) {
            return false;
        }
        if (!unwind_step(&frame, &code->details->rule) || !is_mapped(search, frame.address)) {
            break;
        }
        add_caller(search, sample->mode, frame.address);
        /* A call may be the last instruction of its function. */
        code = visit(search, sample->mode, frame.address - 1, error);
    }
    return code != NULL;
}

bool stacks_find_callers(struct worker *worker, const struct sample *sample, space_id space,
                         struct callers *callers, struct error *error)
{
    struct caller_search search = {
        .worker = worker, .sample = sample, .space = space, .callers = callers};
    const struct code *code = visit(&search, sample->mode, sample->ip, error);

    if (!code) {
        return false;
    }
    struct location sampled = code->location;
    bool can_unwind = sample->mode == PERF_RECORD_MISC_USER && sample->user_registers &&
                      sample->user_stack_words && sampled.image;
    return take_recorded(&search, sampled.image != NULL, error) &&
           (search.count || !can_unwind || unwind(&search, sampled, error));
}

bool stacks_add_callers(struct worker *worker, const struct callers *callers, space_id space,
                        uint64_t time_ns, row_id *frame, struct error *error)
{
    size_t count = 0;

    while (count < NEAREST_CALLERS && callers->addresses[count]) {
        count++;
    }
    *frame = 0;
    for (size_t depth = 0; depth < count; depth++) {
        size_t index = count - 1 - depth;
        struct code *code = code_at(worker, callers_mode(callers, index), space,
                                    callers->addresses[index], time_ns, error);
        struct frame_row row = {.depth = depth, .caller = *frame};

        if (!code || !code_add_caller(worker, code, &row.function, error) ||
            !profile_add_row(worker->profile, TABLE_FRAMES, &row, frame, error)) {
            return false;
        }
    }
    return true;
}
