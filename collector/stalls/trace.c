#include "collector/stalls/trace.h"

#include <string.h>

#include "collector/code/paths.h"

static register_set changed_by(const struct function *function,
                               const struct instruction *instruction)
{
    if (instruction->flow == FLOW_CALL) {
        return instruction->written | function->architecture->lost_in_calls;
    }
    return instruction->written |
           (instruction->memory.step ? register_bit(instruction->memory.address.base) : 0);
}

static register_set changed_in(const struct function *function, const struct block_set *set)
{
    register_set changed = 0;

    for (size_t i = 0; i < set->count; i++) {
        for (size_t at = set->blocks[i]->first; at < set->blocks[i]->end; at++) {
            changed |= changed_by(function, &function->instructions.items[at]);
        }
    }
    return changed;
}

static bool adds_constant(const struct instruction *instruction)
{
    return instruction->operation == OPERATION_SUM && instruction->data[0] < REGISTER_COUNT &&
           instruction->value.base < REGISTER_COUNT && instruction->value.index == NO_REGISTER &&
           !instruction->value.in_image;
}

/* By how much the loop moves a register, if only one addition changes it; else 0. */
static uint32_t step_of(const struct function *function, const struct block_set *loop,
                        uint8_t number)
{
    uint32_t step = 0;

    for (size_t i = 0; i < loop->count; i++) {
        for (size_t at = loop->blocks[i]->first; at < loop->blocks[i]->end; at++) {
            const struct instruction *instruction = &function->instructions.items[at];

            if (!(changed_by(function, instruction) & register_bit(number))) {
                continue;
            }
            if (step || !adds_constant(instruction) || instruction->value.base != number) {
                return 0;
            }
            step = (uint32_t)instruction->value.displacement;
        }
    }
    return step > INT32_MAX ? -step : step;
}

/* `test` is the instruction before a branch out of the loop. */
static bool count_by(struct trace *trace, const struct block_set *loop,
                     const struct instruction *test)
{
    const expression *sampled = trace->steps[TRACE_REACH].before;
    struct register_sum limit = register_sum_of(NO_REGISTER, 0);
    uint8_t counter = adds_constant(test) ? test->data[0] : NO_REGISTER;

    if (test->comparison == COMPARISON_SUBTRACT && test->compared_bytes >= 4) {
        counter = test->value.base;
        limit = register_sum_of(test->value.index, test->value.displacement);
        if (!step_of(trace->function, loop, counter)) {
            counter = test->value.index;
            limit.base = test->value.base;
        }
    }
    if (counter == NO_REGISTER || changed_in(trace->function, loop) & register_bit(limit.base)) {
        return false;
    }
    trace->loop.counter = sampled[counter];
    trace->loop.limit = expression_sum(trace->builder, &limit, sampled);
    trace->loop.step = step_of(trace->function, loop, counter);
    return trace->loop.step != 0;
}

static bool leaves(const struct function *function, const struct basic_block *block,
                   const struct block_set *loop)
{
    struct block_set wider = *loop;

    return paths_add_neighbours(function, block, PATH_FORWARD, &wider) && wider.count > loop->count;
}

/* Only a loop with no other inside it has a length that its counter gives. */
static bool count_loop(struct trace *trace, const struct block_set *loop)
{
    const struct function *function = trace->function;
    const struct instruction *test = NULL;
    size_t ways_back = 0;
    uint32_t instruction_count = 0;

    for (size_t i = 0; i < loop->count; i++) {
        const struct basic_block *block = loop->blocks[i];
        const struct instruction *last = &function->instructions.items[block->end - 1];

        instruction_count += block->end - block->first;
        ways_back +=
            (last->flow == FLOW_BRANCH || last->flow == FLOW_JUMP) && last->target <= last->address;
        if (last->flow == FLOW_BRANCH && block->end - block->first > 1 &&
            leaves(function, block, loop) && (!test || last > test)) {
            test = last - 1;
        }
    }
    if (ways_back != 1 || !test || !count_by(trace, loop, test)) {
        return false;
    }
    trace->loop.instruction_count = instruction_count;
    return true;
}

/* Leaves the registers alone. False if the trace is full. */
static bool add_step(struct trace *trace, enum path_direction direction,
                     const struct instruction *instruction, register_set changed, bool outside_loop)
{
    bool forward = direction == PATH_FORWARD;

    if (forward ? trace->end == LENGTH_OF(trace->steps) - 1 : trace->first == 0) {
        return false;
    }
    struct trace_step *step = &trace->steps[forward ? trace->end++ : --trace->first];
    step->instruction = instruction;
    step->changed = instruction ? changed_by(trace->function, instruction) : changed;
    step->outside_loop = outside_loop;
    return true;
}

static bool add_run(struct trace *trace, enum path_direction direction, size_t first, size_t end,
                    bool outside_loop)
{
    for (size_t i = 0; i < end - first; i++) {
        size_t at = direction == PATH_FORWARD ? first + i : end - 1 - i;

        if (!add_step(trace, direction, &trace->function->instructions.items[at], 0,
                      outside_loop)) {
            return false;
        }
    }
    return true;
}

static void walk(struct trace *trace, const struct instruction *start,
                 enum path_direction direction)
{
    const struct function *function = trace->function;
    const struct basic_block *home = function_block_of(function, start);
    size_t at = (size_t)(start - function->instructions.items);
    bool outside_loop = false;
    bool has_room = direction == PATH_FORWARD ? add_run(trace, direction, at, home->end, false)
                                              : add_run(trace, direction, home->first, at, false);

    for (const struct basic_block *block = home; has_room;) {
        struct block_set between;

        block = paths_next_certain(function, block, direction, &between);
        if (!block || block == home) {
            return;
        }
        if (paths_set_has(&between, home)) {
            if (outside_loop || !count_loop(trace, &between)) {
                return;
            }
            outside_loop = true;
        }
        has_room = (!between.count || add_step(trace, direction, NULL,
                                               changed_in(function, &between), outside_loop)) &&
                   add_run(trace, direction, block->first, block->end, outside_loop);
    }
}

/* What the registers after a step say of those before it. */
static void undo(struct expression_builder *builder, struct trace_step *step,
                 const expression *after)
{
    const struct instruction *instruction = step->instruction;

    for (unsigned number = 0; number < REGISTER_COUNT; number++) {
        step->before[number] =
            step->changed & register_bit(number) ? EXPRESSION_UNKNOWN : after[number];
    }
    if (!instruction) {
        return;
    }
    uint8_t base = instruction->memory.address.base;
    if (instruction->memory.step && register_bit(base) & ~instruction->written) {
        step->before[base] = expression_plus(builder, after[base], -instruction->memory.step);
    }
    if (adds_constant(instruction) && !instruction->narrow &&
        !step->before[instruction->value.base]) {
        step->before[instruction->value.base] =
            expression_plus(builder, after[instruction->data[0]], -instruction->value.displacement);
    }
}

expression trace_address(const struct trace *trace, const struct trace_step *step)
{
    const struct memory_access *memory = &step->instruction->memory;

    return memory->addressing == ADDRESSING_PLAIN && memory->width_bytes
               ? expression_sum(trace->builder, &memory->address, step->before)
               : EXPRESSION_UNKNOWN;
}

/* Words are known as of the sample, so a store between that and a load spoils the load's. */
static bool is_stored_between(const struct trace *trace, const struct trace_step *load)
{
    const struct memory_access *loaded = &load->instruction->memory;
    size_t at = (size_t)(load - trace->steps);

    for (size_t i = min_u64(at, TRACE_REACH); i < max_u64(at, TRACE_REACH); i++) {
        const struct instruction *other = trace->steps[i].instruction;

        if (other && other->memory.writes && other->memory.address.base == loaded->address.base &&
            (other->memory.step ||
             other->memory.address.displacement == loaded->address.displacement)) {
            return true;
        }
    }
    return false;
}

/* What a step leaves in data[0]. */
static expression result_of(const struct trace *trace, const struct trace_step *step)
{
    const struct instruction *instruction = step->instruction;
    struct expression_builder *builder = trace->builder;
    expression result = EXPRESSION_UNKNOWN;

    if (instruction->memory.reads && is_stored_between(trace, step)) {
        return EXPRESSION_UNKNOWN;
    }
    if (instruction->operation == OPERATION_LOAD) {
        return expression_word_at(builder, trace_address(trace, step), 8);
    }
    if (instruction->loads_half) {
        result = expression_word_at(builder, trace_address(trace, step), 4);
        return expression_extended(builder, result, instruction->loads_half);
    }
    if (instruction->field_bits) {
        return expression_masked(builder, step->before[instruction->value.base],
                                 instruction->field_start,
                                 UINT64_MAX >> (64 - instruction->field_bits));
    }
    if (instruction->operation == OPERATION_SUM) {
        result = expression_sum(builder, &instruction->value, step->before);
    } else if (instruction->operation == OPERATION_MASK &&
               instruction->value.base < REGISTER_COUNT) {
        result = expression_masked(builder, step->before[instruction->value.base], 0,
                                   instruction->value.displacement);
    }
    return instruction->narrow ? expression_extended(builder, result, EXTEND_UNSIGNED_32) : result;
}

/* Fills in those registers after a step that are not known yet. */
static void redo(const struct trace *trace, const struct trace_step *step, expression *after)
{
    const struct instruction *instruction = step->instruction;

    for (unsigned number = 0; number < REGISTER_COUNT; number++) {
        if (!after[number] && !(step->changed & register_bit(number))) {
            after[number] = step->before[number];
        }
    }
    if (!instruction || instruction->flow == FLOW_CALL) {
        return;
    }
    uint8_t base = instruction->memory.address.base;
    if (instruction->memory.step && register_bit(base) & ~instruction->written && !after[base]) {
        after[base] = expression_plus(trace->builder, step->before[base], instruction->memory.step);
    }
    if (register_bit(instruction->data[0]) & instruction->written && !after[instruction->data[0]]) {
        after[instruction->data[0]] = result_of(trace, step);
    }
}

static void start_trace(struct trace *trace, const struct function *function,
                        struct expression_builder *builder)
{
    memset(trace, 0, sizeof(*trace));
    trace->function = function;
    trace->builder = builder;
    trace->first = TRACE_REACH;
    trace->end = TRACE_REACH;
}

static void fill_registers(struct trace *trace)
{
    for (size_t i = TRACE_REACH; i > trace->first; i--) {
        undo(trace->builder, &trace->steps[i - 1], trace->steps[i].before);
    }
    for (size_t i = trace->first; i < trace->end; i++) {
        redo(trace, &trace->steps[i], trace->steps[i + 1].before);
    }
}

static void start_at_sample(struct trace *trace, const struct function *function,
                            struct expression_builder *builder)
{
    start_trace(trace, function, builder);
    for (unsigned number = 0; number < REGISTER_COUNT; number++) {
        trace->steps[TRACE_REACH].before[number] =
            expression_register(builder, function->architecture, (uint8_t)number);
    }
}

void trace_around(struct trace *trace, const struct function *function,
                  const struct instruction *sampled, struct expression_builder *builder)
{
    start_at_sample(trace, function, builder);
    if (!function->hidden_targets) {
        walk(trace, sampled, PATH_BACKWARD);
        walk(trace, sampled, PATH_FORWARD);
        fill_registers(trace);
    }
}

void trace_block_before(struct trace *trace, const struct trace *whole,
                        const struct basic_block *block)
{
    start_at_sample(trace, whole->function, whole->builder);
    (void)add_run(trace, PATH_BACKWARD, block->first, block->end, false);
    fill_registers(trace);
}

void trace_block_after(struct trace *trace, const struct trace *whole,
                       const struct trace_step *branch, const struct basic_block *block)
{
    start_trace(trace, whole->function, whole->builder);
    memcpy(trace->steps[TRACE_REACH].before, branch->before, sizeof(branch->before));
    (void)add_run(trace, PATH_FORWARD, block->first, block->end, false);
    fill_registers(trace);
}

void trace_into(struct trace *trace, const struct function *callee, const struct trace_step *call,
                struct expression_builder *builder)
{
    const struct instruction *entry = function_instruction_at(callee, callee->entry);

    start_trace(trace, callee, builder);
    for (unsigned number = 0; number < REGISTER_COUNT; number++) {
        if (callee->architecture->arguments & register_bit(number)) {
            trace->steps[TRACE_REACH].before[number] = call->before[number];
        }
    }
    if (entry && !callee->hidden_targets) {
        walk(trace, entry, PATH_FORWARD);
        fill_registers(trace);
    }
}
