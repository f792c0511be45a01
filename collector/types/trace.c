#include <string.h>

#include "collector/types/provider.h"
#include "collector/types/tracer.h"

enum {
    /* Past either limit, each block of a function is traced on its own. */
    BLOCK_LIMIT = 20000,
    ROUND_LIMIT = 64,
    /* A value that still changes after this many updates of its block is given up. */
    PATIENCE = 6,
    /* Bindings times the blocks that they reach into. */
    NEARBY_LIMIT = 1 << 24,
};

struct block_trace {
    ARRAY_OF(const struct binding *) nearby;
    ARRAY_OF(uint32_t) successors;
    struct machine_state *entry; /* NULL until some path reaches it */
    uint32_t updates;
    bool pending;
};

struct function_trace {
    struct tracer tracer;
    struct block_trace *blocks;
    struct arena states;
    struct traced_value body_frame; /* the frame pointer at a call, which is past the prologue */
};

static const struct instruction *first_of(const struct function *function, size_t block)
{
    return &function->instructions.items[function->blocks.items[block].first];
}

static size_t block_at_or_before(const struct function *function, uint64_t address)
{
    size_t low = 0;
    size_t high = function->blocks.count;

    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;

        *(first_of(function, middle)->address <= address ? &low : &high) = middle;
    }
    return low;
}

static bool index_blocks(struct function_trace *trace)
{
    const struct function *function = trace->tracer.function;
    const struct bindings *bindings = &trace->tracer.bindings;
    size_t budget = NEARBY_LIMIT;

    for (size_t i = 0; i < bindings->all.count; i++) {
        const struct binding *binding = &bindings->all.items[i];
        size_t block = block_at_or_before(function, binding->range.start);

        for (; budget && block < function->blocks.count &&
               first_of(function, block)->address < binding->range.end;
             block++, budget--) {
            if (!ARRAY_PUSH(&trace->blocks[block].nearby, binding)) {
                return false;
            }
        }
    }
    for (size_t i = 0; i < function->edges.count; i++) {
        const struct edge *edge = &function->edges.items[i];

        if (!ARRAY_PUSH(&trace->blocks[edge->from].successors, edge->to)) {
            return false;
        }
    }
    return true;
}

static void forget_all(struct tracer *tracer)
{
    tracer->state.slot_count = 0;
    tracer->state.frame_escaped = true;
    for (size_t i = 0; i < REGISTER_COUNT; i++) {
        tracer->state.registers[i] = traced_value_unknown(&tracer->unknowns);
    }
}

static void move_to(struct function_trace *trace, size_t block)
{
    trace->tracer.nearby = trace->blocks[block].nearby.items;
    trace->tracer.nearby_count = trace->blocks[block].nearby.count;
    trace->tracer.instruction = first_of(trace->tracer.function, block);
}

/* Runs from the tracer's state. `places` may be NULL. */
static void run_block(struct function_trace *trace, size_t index, struct typed_place *places)
{
    struct tracer *tracer = &trace->tracer;
    struct machine_state *state = &tracer->state;
    const struct architecture *architecture = tracer->function->architecture;
    const struct basic_block *block = &tracer->function->blocks.items[index];
    register_set changed = ~(register_set)0;

    /* In a loop, an unknown of the last round is not the one of this round. */
    for (size_t i = 0; i < REGISTER_COUNT; i++) {
        state->registers[i].unknown = ++tracer->unknowns.count;
    }
    for (size_t i = 0; i < state->slot_count; i++) {
        state->slots[i].value.unknown = ++tracer->unknowns.count;
    }
    tracer->known_lanes = 0;
    move_to(trace, index);
    for (size_t i = block->first; i < block->end; i++) {
        tracer->instruction = &tracer->function->instructions.items[i];
        if (tracer->instruction->flow == FLOW_CALL && !places) {
            trace->body_frame = state->registers[architecture->frame_pointer];
        }
        tracer_step(tracer, &changed, places ? &places[i] : NULL);
    }
}

static bool merge_value(struct tracer *tracer, struct traced_value *value,
                        const struct traced_value *arriving, bool impatient)
{
    if (traced_value_equals(value, arriving)) {
        return false;
    }
    struct traced_value joined = place_join_pointers(tracer, *value, *arriving);
    if (traced_value_equals(value, &joined)) {
        return false;
    }
    *value = impatient ? traced_value_unknown(&tracer->unknowns) : joined;
    return true;
}

static const struct slot *matching_slot(const struct machine_state *state, const struct slot *slot)
{
    for (size_t i = 0; i < state->slot_count; i++) {
        if (state->slots[i].offset == slot->offset && state->slots[i].frame == slot->frame) {
            return &state->slots[i];
        }
    }
    return NULL;
}

/* Merges the tracer's state into a block's; returns whether that changed. */
static bool merge_state(struct tracer *tracer, struct machine_state *entry, bool impatient)
{
    const struct machine_state *arriving = &tracer->state;
    bool changed = arriving->frame_escaped && !entry->frame_escaped;
    size_t kept = 0;

    entry->frame_escaped |= arriving->frame_escaped;
    for (size_t i = 0; i < REGISTER_COUNT; i++) {
        changed |= merge_value(tracer, &entry->registers[i], &arriving->registers[i], impatient);
    }
    for (size_t i = 0; i < entry->slot_count; i++) {
        struct slot slot = entry->slots[i];
        const struct slot *other = matching_slot(arriving, &slot);

        changed |= !other || merge_value(tracer, &slot.value, &other->value, impatient);
        if (other) {
            slot.is_variable |= other->is_variable;
            entry->slots[kept++] = slot;
        }
    }
    entry->slot_count = kept;
    return changed;
}

static void flow_into(struct function_trace *trace, size_t index)
{
    struct tracer *tracer = &trace->tracer;
    const struct basic_block *shape = &tracer->function->blocks.items[index];
    struct block_trace *block = &trace->blocks[index];

    move_to(trace, index);
    bool has_one_way_in = shape->end_edge - shape->first_edge == 1 &&
                          tracer->instruction->address != tracer->function->entry;
    if (block->entry && !has_one_way_in) {
        if (merge_state(tracer, block->entry, block->updates >= PATIENCE)) {
            block->updates++;
            block->pending = true;
        }
        return;
    }
    if (!block->entry) {
        block->entry =
            dwarf_index_need(tracer->info, arena_alloc(&trace->states, 1, sizeof(*block->entry)));
    }
    if (block->entry) {
        *block->entry = tracer->state;
        block->pending = true;
    }
}

static void enter_with_prototype(struct tracer *tracer)
{
    struct prototype prototype;

    if (!tracer->info->provider->prototype_at(tracer->info, tracer->function->entry, &prototype)) {
        return;
    }
    for (size_t number = 0; number < REGISTER_COUNT; number++) {
        if (prototype.arguments[number]) {
            tracer->state.registers[number] = traced_value_object(prototype.arguments[number], 0);
        }
    }
}

/* False if it does not settle. */
static bool find_block_entries(struct function_trace *trace)
{
    struct tracer *tracer = &trace->tracer;
    const struct function *function = tracer->function;
    bool progressed = true;

    forget_all(tracer);
    tracer->state.frame_escaped = false;
    tracer->state.registers[function->architecture->stack_pointer] = (struct traced_value){
        .base = BASE_FRAME, .offset = -(uint64_t)function->architecture->return_address_bytes};
    for (uint32_t number = 0; tracer->follows_arguments && number < REGISTER_COUNT; number++) {
        if (function->architecture->arguments & register_bit(number)) {
            tracer->state.registers[number] =
                (struct traced_value){.base = BASE_ARGUMENT, .frame = number};
        }
    }
    if (tracer->uses_prototypes) {
        enter_with_prototype(tracer);
    }
    flow_into(trace, block_at_or_before(function, function->entry));
    for (size_t round = 0; progressed && round < ROUND_LIMIT; round++) {
        progressed = false;
        for (size_t i = 0; i < function->blocks.count; i++) {
            struct block_trace *block = &trace->blocks[i];

            if (!block->pending) {
                continue;
            }
            block->pending = false;
            progressed = true;
            tracer->state = *block->entry;
            run_block(trace, i, NULL);
            for (size_t j = 0; j < block->successors.count; j++) {
                flow_into(trace, block->successors.items[j]);
            }
        }
    }
    return !progressed;
}

static void name_places(struct function_trace *trace, struct typed_place *places)
{
    struct tracer *tracer = &trace->tracer;
    const struct architecture *architecture = tracer->function->architecture;
    bool settled = tracer->function->blocks.count <= BLOCK_LIMIT && find_block_entries(trace);

    for (size_t i = 0; i < tracer->function->blocks.count; i++) {
        if (settled && trace->blocks[i].entry) {
            tracer->state = *trace->blocks[i].entry;
        } else {
            /* No edge leads to an exception handler, but it runs in the frame of the body. */
            forget_all(tracer);
            if (settled && traced_value_is_slot(&trace->body_frame)) {
                tracer->state.registers[architecture->frame_pointer] = trace->body_frame;
            }
        }
        run_block(trace, i, places);
    }
}

static struct pointer_trace keep_trace(const struct tracer *tracer,
                                       const struct typed_place *places)
{
    size_t count = tracer->handed.count;
    struct handed_pointer *handed = dwarf_index_need(
        tracer->info, arena_alloc(&tracer->info->arena, count + 1, sizeof(*handed)));

    if (!handed || tracer->info->failed) {
        return (struct pointer_trace){0};
    }
    if (count) {
        memcpy(handed, tracer->handed.items, count * sizeof(*handed));
    }
    return (struct pointer_trace){places, handed, count};
}

struct pointer_trace tracer_run(struct dwarf_index *info, enum trace_source source, Dwarf_Die *die,
                                const struct function *function)
{
    struct function_trace trace = {
        .tracer = {.info = info,
                   .function = function,
                   .follows_arguments = source == TRACE_ARGUMENTS,
                   .uses_prototypes = source == TRACE_PROTOTYPES},
        .blocks = array_new(function->blocks.count, sizeof(*trace.blocks)),
    };
    struct typed_place *places =
        arena_alloc(&info->arena, function->instructions.count, sizeof(*places));

    if (source == TRACE_VARIABLES) {
        bindings_read(info, die, function, &trace.tracer.bindings);
    } else if (source == TRACE_PROTOTYPES) {
        /* Any other register that is used after a call must have survived it. */
        trace.tracer.bindings.lost_in_calls = function->architecture->results;
    } else {
        trace.tracer.bindings.lost_in_calls = function->architecture->lost_in_calls;
    }
    if (places && trace.blocks && index_blocks(&trace)) {
        name_places(&trace, places);
    } else {
        info->failed = true;
    }
    for (size_t i = 0; trace.blocks && i < function->blocks.count; i++) {
        free(trace.blocks[i].nearby.items);
        free(trace.blocks[i].successors.items);
    }
    free(trace.blocks);
    arena_release(&trace.states);
    bindings_release(&trace.tracer.bindings);

    struct pointer_trace kept = keep_trace(&trace.tracer, places);
    free(trace.tracer.handed.items);
    return kept;
}
