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
    uint32_t *functions; /* innermost first, with room for DEPTH_LIMIT */
    size_t depth;
};

static void push(struct whole_stack *stack, row_id function)
{
    if (stack->depth < DEPTH_LIMIT) {
        stack->functions[stack->depth++] = (uint32_t)function;
    }
}

static bool push_code(struct whole_stack *stack, struct code *code, bool with_inlined,
                      struct error *error)
{
    if ((!code->function && !code_need_function(stack->worker, code, error)) ||
        (with_inlined && !code_need_inlined(stack->worker, code, error))) {
        return false;
    }
    for (size_t i = 0; with_inlined && code->details->inlined[i]; i++) {
        push(stack, code->details->inlined[i]);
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

/* As code_at, and it has its rule. */
static struct code *user_code_at(const struct whole_stack *stack, uint64_t address,
                                 struct error *error)
{
    struct code *code = code_at(stack->worker, PERF_RECORD_MISC_USER, stack->space, address,
                                stack->sample->time_ns, error);

    return code && code_need_rule(stack->worker, code, error) ? code : NULL;
}

/* A call may be the last instruction of its function. Nothing called the way out of a signal. */
static struct code *code_of_frame(const struct whole_stack *stack, const struct unwind_frame *frame,
                                  bool is_first, struct error *error)
{
    if (!is_first && !frame->was_interrupted) {
        struct code *call = user_code_at(stack, frame->address - 1, error);

        if (!call || call->details->rule.base != UNWIND_FROM_SIGNAL) {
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
        has_more = unwind_step(&frame, &code->details->rule);
    }
    return true;
}

static bool read_stack(struct whole_stack *stack, struct error *error)
{
    bool has_user_frames = false;

    return push_recorded(stack, &has_user_frames, error) &&
           (has_user_frames || push_unwound(stack, error));
}

/* A frame needs its caller's id, so the lookups that can overlap are those of one depth. */
static bool add_frames(struct profile *profile, const struct whole_stack *stacks, size_t count,
                       row_id *frames)
{
    for (size_t depth = 0;; depth++) {
        struct frame_row rows[ROW_SET_BATCH];
        uint32_t indexes[ROW_SET_BATCH];
        size_t owners[ROW_SET_BATCH];
        size_t deeper = 0;

        for (size_t i = 0; i < count; i++) {
            if (depth < stacks[i].depth) {
                row_id function = stacks[i].functions[stacks[i].depth - 1 - depth];

                rows[deeper] = (struct frame_row){depth, frames[i], function};
                owners[deeper++] = i;
            }
        }
        if (deeper == 0) {
            return true;
        }
        if (!row_set_upsert_batch(&profile->tables[TABLE_FRAMES], rows,
                                  sizeof(rows[0]) / sizeof(uint64_t), deeper, indexes)) {
            return false;
        }
        for (size_t i = 0; i < deeper; i++) {
            frames[owners[i]] = indexes[i] + 1;
        }
    }
}

bool whole_stack_add_batch(struct worker *worker, const struct sample_batch *batch, row_id *frames,
                           struct error *error)
{
    AUTO_ARRAY ARRAY_OF(uint32_t) functions = {0};
    struct whole_stack stacks[ROW_SET_BATCH];
    size_t used = 0;

    if (!ARRAY_RESERVE(&functions, DEPTH_LIMIT * batch->count)) {
        return failure_memory(error);
    }
    for (size_t i = 0; i < batch->count; used += stacks[i++].depth) {
        const struct sample *sample = batch->samples[i];

        frames[i] = 0;
        stacks[i] = (struct whole_stack){worker, sample, worker_thread(worker, sample)->state.space,
                                         .functions = functions.items + used};
        if (!read_stack(&stacks[i], error)) {
            return false;
        }
    }
    return add_frames(worker->profile, stacks, batch->count, frames) || failure_memory(error);
}
