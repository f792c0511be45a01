/* Works out, from the code alone, what the samples at one instruction will show. */
#include <assert.h>
#include <elf.h>
#include <string.h>

#include "collector/code/paths.h"
#include "collector/stalls/recipe_draft.h"

enum {
    /* A wait may show this many quick instructions late. */
    LATE_INSTRUCTIONS = 3,
    /*
     * A fence may follow its store by this many, as where a garbage collector's barrier is between.
     */
    FENCE_INSTRUCTIONS = 16,
    ARM64_LINK_REGISTER = 30,
};

/* A compare and its branch retire as one, so the sample lands wherever the branch went. */
static const struct instruction *fused_compare(const struct function *function,
                                               const struct basic_block *block)
{
    const struct instruction *last = &function->instructions.items[block->end - 1];

    if (last->flow != FLOW_BRANCH || block->end - block->first < 2 ||
        last[-1].operation != OPERATION_COMPARE) {
        return NULL;
    }
    return last - 1;
}

/* The instruction that ran before the sampled one, or NULL if that depends on the way taken. */
static const struct instruction *predecessor(const struct function *function,
                                             const struct instruction *sampled)
{
    const struct basic_block *block = function_block_of(function, sampled);

    if (function->hidden_targets) {
        return NULL;
    }
    if (sampled != &function->instructions.items[block->first]) {
        return sampled - 1;
    }
    /* In a loop that only spins on one word, every way in leads to the same access. */
    const struct instruction *spin = fused_compare(function, block);
    if (spin && spin == sampled && spin[1].target == spin->address) {
        return sampled;
    }
    if (block->end_edge - block->first_edge != 1 || sampled->address == function->entry) {
        return NULL;
    }
    const struct edge *way_in = &function->edges.items[block->first_edge];
    const struct basic_block *from = &function->blocks.items[way_in->from];
    const struct instruction *compare = fused_compare(function, from);

    return compare ? compare : &function->instructions.items[from->end - 1];
}

static bool is_quick(const struct instruction *instruction)
{
    uint8_t operation = instruction->operation;

    return instruction->flow == FLOW_NEXT && !instruction->memory.addressing &&
           (operation == OPERATION_SUM || operation == OPERATION_MASK ||
            operation == OPERATION_SELECT || operation == OPERATION_COMPARE);
}

/* Instructions retire in groups, so a load's wait may show after the quick ones that follow it. */
static const struct instruction *look_past_quick(const struct function *function,
                                                 const struct instruction *last)
{
    const struct instruction *first =
        &function->instructions.items[function_block_of(function, last)->first];
    const struct instruction *at = last;

    while (at > first && last - at < LATE_INSTRUCTIONS && is_quick(at)) {
        at--;
    }
    return at->memory.reads ? at : last;
}

struct stall_access recipe_draft_describe(struct recipe_draft *draft, const struct trace_step *step,
                                          expression address)
{
    const struct instruction *instruction = step->instruction;

    return (struct stall_access){
        .code_distance = (int64_t)(instruction->address - draft->sampled->address),
        .address = recipe_draft_keep(draft, address),
        .width_bytes = instruction->memory.width_bytes,
        .reads = instruction->memory.reads,
        .writes = instruction->memory.writes,
        .atomic = instruction->memory.atomic,
        .only_probes = instruction->memory.only_probes,
        .outside_loop = step->outside_loop,
    };
}

static bool same_address(const struct register_sum *a, const struct register_sum *b)
{
    return a->base == b->base && a->index == b->index && a->displacement == b->displacement &&
           a->in_image == b->in_image &&
           (a->index == NO_REGISTER || (a->scale == b->scale && a->extension == b->extension));
}

/* In x++ the load waits for the line and the store does not, yet the thread is a writer. */
static bool is_stored_back(const struct trace *trace, const struct trace_step *load)
{
    const struct register_sum *address = &load->instruction->memory.address;
    register_set needed = register_bit(address->base) | register_bit(address->index);

    for (const struct trace_step *step = load + 1;
         step < trace->steps + trace->end && !(step[-1].changed & needed) && !step->outside_loop;
         step++) {
        const struct instruction *next = step->instruction;

        if (next && next->memory.writes && next->memory.addressing == ADDRESSING_PLAIN &&
            same_address(&next->memory.address, address)) {
            return true;
        }
    }
    return false;
}

/*
 * Where an if or an else runs into the sampled instruction, its branch tells whether that was the
 * way taken. Fills the side trace with it.
 */
static bool trace_way_in(struct recipe_draft *draft, struct guard *guard)
{
    const struct trace *trace = &draft->trace;
    const struct function *function = trace->function;
    const struct trace_step *branch = &trace->steps[TRACE_REACH - 2];

    assert(draft->sampled);
    if (trace->first > TRACE_REACH - 2 || branch[1].instruction || !branch->instruction ||
        branch->outside_loop ||
        draft->sampled->address == function->instructions.items[0].address ||
        draft->sampled[-1].flow != FLOW_NEXT) {
        return false;
    }
    const struct basic_block *block = function_block_of(function, draft->sampled - 1);
    uint64_t start = function->instructions.items[block->first].address;
    bool follows_branch = start == branch->instruction->target ||
                          start == branch->instruction->address + branch->instruction->size;

    if (!follows_branch || !guard_of_branch(trace, branch, start, guard)) {
        return false;
    }
    trace_block_before(&draft->side_trace, trace, block);
    return true;
}

/* A fence waits for the line of the store before it, so the stall is the store's. */
static const struct trace_step *look_past_fence(const struct trace *trace,
                                                const struct trace_step *last)
{
    uint8_t stack_pointer = trace->function->architecture->stack_pointer;

    for (const struct trace_step *step = last;
         step > trace->steps + trace->first && last - step < FENCE_INSTRUCTIONS;) {
        const struct instruction *earlier = (--step)->instruction;

        if (step->outside_loop || (earlier && (earlier->memory.atomic || earlier->is_fence ||
                                               earlier->flow == FLOW_CALL))) {
            break;
        }
        if (earlier && earlier->memory.writes && earlier->memory.addressing == ADDRESSING_PLAIN &&
            earlier->memory.width_bytes && earlier->memory.address.base != stack_pointer) {
            return step;
        }
    }
    return last;
}

/* Whether it is the p = p->next of a loop, where nothing else changes p. */
static bool follows_chain(const struct function *function, const struct instruction *load)
{
    const struct register_sum *address = &load->memory.address;

    return load->operation == OPERATION_LOAD && load->data[0] == address->base &&
           address->index == NO_REGISTER && paths_repeat_with_result(function, load);
}

static enum stall_obstacle describe_stall(struct recipe_draft *draft)
{
    const struct trace *trace = &draft->trace;
    const struct instruction *access = predecessor(trace->function, draft->sampled);
    struct guard guard = {0};

    if (!access) {
        if (!trace_way_in(draft, &guard)) {
            return STALL_BRANCH_TARGET;
        }
        trace = &draft->side_trace;
        access = draft->sampled - 1;
    }
    access = look_past_quick(trace->function, access);

    const struct trace_step *step = &trace->steps[TRACE_REACH];
    while (step > trace->steps + trace->first && step->instruction != access) {
        step--;
    }
    if (step->instruction == access && access->is_fence) {
        step = look_past_fence(trace, step);
        access = step->instruction;
    }
    const struct memory_access *memory = &access->memory;
    /* After a call, what ran last is the callee's return. */
    if (memory->addressing == ADDRESSING_NONE || access->flow != FLOW_NEXT) {
        return STALL_NO_ACCESS;
    }
    if (memory->addressing != ADDRESSING_PLAIN) {
        return memory->addressing == ADDRESSING_OPAQUE ? STALL_UNKNOWN_ADDRESS : STALL_THREAD_LOCAL;
    }
    if (!memory->width_bytes) {
        return STALL_UNKNOWN_ADDRESS;
    }
    if (step->instruction != access) {
        return STALL_BRANCH_TARGET;
    }
    struct stall_access *stalled = &draft->recipe->stalled;
    draft->stalled = access;
    *stalled = recipe_draft_describe(draft, step, trace_address(trace, step));
    if (follows_chain(trace->function, access)) {
        stalled->next_address = recipe_draft_keep(
            draft, expression_sum(&draft->scratch, &memory->address, step[1].before));
    }
    stalled->guard = recipe_draft_keep_guard(draft, guard);
    stalled->writes |= !memory->only_probes && is_stored_back(trace, step);
    return stalled->address || stalled->next_address ? STALL_USABLE : STALL_OVERWRITTEN;
}

static void add_words(struct recipe_draft *draft)
{
    const struct trace *trace = &draft->trace;
    struct stall_recipe *recipe = draft->recipe;

    for (size_t i = TRACE_REACH; i-- > trace->first && recipe->word_count < STALL_WORD_LIMIT;) {
        const struct instruction *move = trace->steps[i].instruction;

        if (!move || move->data[0] >= REGISTER_COUNT || move->memory.step ||
            (move->operation != OPERATION_LOAD && move->operation != OPERATION_STORE &&
             !move->loads_half)) {
            continue;
        }
        expression value = trace->steps[i + 1].before[move->data[0]];
        expression address = trace_address(trace, &trace->steps[i]);
        if (address && expression_needs_only_registers(draft->scratch.nodes, value)) {
            recipe->words[recipe->word_count++] = (struct stall_word){
                .address = recipe_draft_keep(draft, address),
                .value = recipe_draft_keep(draft, value),
                .width_bytes = move->loads_half ? 4 : 8,
            };
        }
    }
}

static void describe_return(struct recipe_draft *draft)
{
    const struct trace *trace = &draft->trace;
    const struct architecture *architecture = trace->function->architecture;
    const struct trace_step *last = &trace->steps[trace->end - 1];
    struct stall_return *way_out = &draft->recipe->way_out;

    if (trace->end == TRACE_REACH || !last->instruction || last->instruction->flow != FLOW_STOP) {
        return;
    }
    expression stack_pointer = last->before[architecture->stack_pointer];
    way_out->outside_loop = last->outside_loop;
    way_out->address =
        recipe_draft_keep(draft, architecture->return_address_bytes
                                     ? expression_word_at(&draft->scratch, stack_pointer,
                                                          architecture->return_address_bytes)
                                     : last->before[ARM64_LINK_REGISTER]);
    for (unsigned number = 0; number < REGISTER_COUNT; number++) {
        expression value = number == architecture->stack_pointer
                               ? expression_plus(&draft->scratch, stack_pointer,
                                                 architecture->return_address_bytes)
                               : last->before[number];

        if (value && !(architecture->lost_in_calls & register_bit(number))) {
            way_out->registers[expression_perf_register(architecture, number)] =
                recipe_draft_keep(draft, value);
        }
    }
}

static bool finish_recipe(struct recipe_draft *draft, struct arena *arena, struct error *error)
{
    struct stall_recipe *recipe = draft->recipe;

    recipe->ignores_top_byte = draft->trace.function->architecture->elf_machine == EM_AARCH64;
    recipe->stack_pointer = recipe_draft_keep(
        draft,
        draft->trace.steps[TRACE_REACH].before[draft->trace.function->architecture->stack_pointer]);
    recipe->loop = draft->trace.loop;
    recipe->loop.counter = recipe_draft_keep(draft, recipe->loop.counter);
    recipe->loop.limit = recipe_draft_keep(draft, recipe->loop.limit);

    struct expression_node *nodes = arena_alloc(arena, draft->kept.count, sizeof(*nodes));
    struct stall_access *implied = arena_alloc(arena, recipe->implied_count + 1U, sizeof(*implied));
    if (!nodes || !implied) {
        return failure_memory(error);
    }
    recipe->nodes = memcpy(nodes, draft->kept.nodes, draft->kept.count * sizeof(*nodes));
    recipe->implied = memcpy(implied, draft->implied, recipe->implied_count * sizeof(*implied));
    return true;
}

bool stall_recipe_at(struct code_cache *code, struct image *image, uint64_t code_address,
                     struct arena *arena, struct stall_recipe *recipe, struct error *error)
{
    const struct function *function = NULL;

    *recipe = (struct stall_recipe){.obstacle = STALL_NO_CODE};
    if (image && !code_function_at(code, image, code_address, &function, error)) {
        return false;
    }
    const struct instruction *sampled =
        function ? function_instruction_at(function, code_address) : NULL;
    if (!sampled) {
        recipe->obstacle = function ? STALL_NO_BOUNDARY : STALL_NO_CODE;
        return true;
    }
    AUTO_FREE struct recipe_draft *draft = calloc(1, sizeof(*draft));
    if (!draft) {
        return failure_memory(error);
    }
    draft->recipe = recipe;
    draft->sampled = sampled;
    draft->scratch.count = EXPRESSION_FIRST_NODE;
    draft->kept.count = EXPRESSION_FIRST_NODE;
    trace_around(&draft->trace, function, sampled, &draft->scratch);
    recipe->obstacle = describe_stall(draft);
    add_words(draft);
    describe_return(draft);
    recipe->follows_call = sampled > function->instructions.items && sampled[-1].flow == FLOW_CALL;
    return recipe_draft_add_implied(draft, code, image, error) &&
           finish_recipe(draft, arena, error);
}
