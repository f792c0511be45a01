#include "collector/collect/whole_stack.h"

#include "collector/collect/code.h"
#include "collector/collect/stacks.h"

enum {
    DEPTH_LIMIT = 1024 /* outer frames beyond this are left out */
};

struct whole_stack {
    struct worker *worker;
    const struct sample *sample;
    space_id space;
    row_id functions[DEPTH_LIMIT]; /* innermost first */
    size_t depth;
};

static void push(struct whole_stack *stack, row_id function)
{
    if (stack->depth < DEPTH_LIMIT) {
        stack->functions[stack->depth++] = function;
    }
}

static bool push_code(struct whole_stack *stack, struct code *code, bool with_inlined,
                      struct error *error)
{
    if ((!code->function && !code_need_function(stack->worker, code, error)) ||
        (with_inlined && !code_need_inlined(stack->worker, code, error))) {
        return false;
    }
    for (size_t i = 0; with_inlined && code->inlined[i]; i++) {
        push(stack, code->inlined[i]);
    }
    push(stack, code->function);
    return true;
}

/* A library's data passes too, so that every binary's figures stay those of perf. */
static bool may_be_code(const struct whole_stack *stack, uint64_t address)
{
    const struct mapping *mapping =
        worker_mapping(stack->worker, stack->space, address, stack->sample->time_ns)->mapping;

    return mapping && (mapping->executable || mapping->object->kind == OBJECT_FILE);
}

/*
 * Without frame pointers, the chain runs on through whatever the register held. If even its first
 * user frame is in no code, it is the maps that are missing, and the chain is kept.
 */
static bool push_recorded(struct whole_stack *stack, bool *has_user_frames, struct error *error)
{
    bool with_inlined = stack->worker->collection->options->inlined_frames == INLINED_IN_ALL_STACKS;
    struct stack_entry entries[DEPTH_LIMIT];
    size_t count = stacks_read_entries(stack->sample, entries, DEPTH_LIMIT);
    bool has_maps = false;

    for (const struct stack_entry *entry = entries; entry < entries + count; entry++) {
        if (entry->mode == PERF_RECORD_MISC_USER) {
            bool is_code = may_be_code(stack, entry->address);

            has_maps |= is_code && !*has_user_frames;
            *has_user_frames = true;
            if (has_maps && !is_code) {
                continue;
            }
        }
        struct code *code = code_at(stack->worker, entry->mode, stack->space, entry->address,
                                    stack->sample->time_ns, error);
        if (!code || !push_code(stack, code, with_inlined, error)) {
            return false;
        }
    }
    return true;
}

static struct code *user_code_at(const struct whole_stack *stack, uint64_t address,
                                 struct error *error)
{
    return code_at(stack->worker, PERF_RECORD_MISC_USER, stack->space, address,
                   stack->sample->time_ns, error);
}

/* A call may be the last instruction of its function. Nothing called the way out of a signal. */
static struct code *code_of_frame(const struct whole_stack *stack, const struct unwind_frame *frame,
                                  bool is_first, struct error *error)
{
    if (!is_first && !frame->was_interrupted) {
        struct code *call = user_code_at(stack, frame->address - 1, error);

        if (!call || code_unwind_rule(call)->base != UNWIND_FROM_SIGNAL) {
            return call;
        }
    }
    return user_code_at(stack, frame->address, error);
}

static bool push_unwound(struct whole_stack *stack, struct error *error)
{
    const struct collection *collection = stack->worker->collection;
    bool with_inlined = collection->options->inlined_frames != INLINED_IN_NO_STACKS;
    struct unwind_frame frame;
    bool has_more =
        stacks_start_unwinding(stack->worker, stack->sample, collection->info->elf_machine, &frame);

    for (bool is_first = true; has_more && stack->depth < DEPTH_LIMIT; is_first = false) {
        if (!may_be_code(stack, frame.address - !is_first)) {
            break;
        }
        struct code *code = code_of_frame(stack, &frame, is_first, error);
        if (!code) {
            return false;
        }
        /* With no binary nothing can be unwound, and perf then shows no user frame at all. */
        if (is_first && !code->location.image) {
            break;
        }
        if (!push_code(stack, code, with_inlined, error)) {
            return false;
        }
        has_more = unwind_step(&frame, code_unwind_rule(code));
    }
    return true;
}

bool whole_stack_add(struct worker *worker, const struct sample *sample, space_id space,
                     row_id *frame, struct error *error)
{
    struct whole_stack stack;
    bool has_user_frames = false;

    stack.worker = worker;
    stack.sample = sample;
    stack.space = space;
    stack.depth = 0;
    if (!push_recorded(&stack, &has_user_frames, error) ||
        (!has_user_frames && !push_unwound(&stack, error))) {
        return false;
    }
    *frame = 0;
    for (size_t depth = 0; depth < stack.depth; depth++) {
        const struct frame_row row = {
            .depth = depth, .caller = *frame, .function = stack.functions[stack.depth - 1 - depth]};

        if (!profile_add_row(worker->profile, TABLE_FRAMES, &row, frame, error)) {
            return false;
        }
    }
    return true;
}
