#include "collector/stalls/stall.h"

#include <assert.h>
#include <elf.h>
#include <string.h>

enum {
    /* A wait may show this many quick instructions late. */
    LATE_INSTRUCTIONS = 3,
    /* What lies beyond a loop is implied only this near to the loop's end. Otherwise one store
     * after a long computation would pass for a stream of them. */
    LOOP_INSTRUCTIONS = 1024,
    CALLEE_LIMIT = 3,
};

/* A recipe in the making. Too large for a thread's stack. */
struct recipe_draft {
    struct stall_recipe *recipe;
    const struct instruction *sampled;
    const struct instruction *stalled;
    struct stall_access implied[STALL_IMPLIED_LIMIT];
    struct trace trace;
    struct trace side_trace; /* of a callee, or of one side of a branch */
    struct expression_builder scratch;
    struct expression_builder kept;
};

const char *stall_obstacle_text(enum stall_obstacle obstacle)
{
    static const char *const texts[STALL_OBSTACLE_COUNT] = {
        [STALL_USABLE] = "timer: usable",
        [STALL_NO_REGISTERS] = "timer: no user registers",
        [STALL_IN_KERNEL] = "timer: in the kernel",
        [STALL_NO_CODE] = "timer: the code is missing or cannot be decoded",
        [STALL_NO_BOUNDARY] = "timer: not at a known instruction",
        [STALL_BRANCH_TARGET] = "timer: at a branch target",
        [STALL_NO_ACCESS] = "timer: not after a memory access",
        [STALL_OVERWRITTEN] = "timer: the access overwrote its address register",
        [STALL_UNKNOWN_ADDRESS] = "timer: the access has no single address",
        [STALL_THREAD_LOCAL] = "timer: thread-local storage",
        [STALL_UNMAPPED] = "timer: the address is not in the process",
    };

    return obstacle < STALL_OBSTACLE_COUNT ? texts[obstacle] : "timer: unusable";
}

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

static struct stall_access describe(struct recipe_draft *draft, const struct trace_step *step,
                                    expression address)
{
    const struct instruction *instruction = step->instruction;

    return (struct stall_access){
        .code_distance = (int64_t)(instruction->address - draft->sampled->address),
        .address = expression_copy(&draft->kept, &draft->scratch, address),
        .width_bytes = instruction->memory.width_bytes,
        .reads = instruction->memory.reads,
        .writes = instruction->memory.writes,
        .atomic = instruction->memory.atomic,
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

static struct guard keep_guard(struct recipe_draft *draft, struct guard guard)
{
    guard.left = expression_copy(&draft->kept, &draft->scratch, guard.left);
    guard.right = expression_copy(&draft->kept, &draft->scratch, guard.right);
    return guard;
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
    const struct trace_step *step = &trace->steps[TRACE_REACH];
    while (step > trace->steps + trace->first && step->instruction != access) {
        step--;
    }
    if (step->instruction != access) {
        return STALL_BRANCH_TARGET;
    }
    struct stall_access *stalled = &draft->recipe->stalled;
    draft->stalled = access;
    *stalled = describe(draft, step, trace_address(trace, step));
    stalled->guard = keep_guard(draft, guard);
    stalled->writes |= is_stored_back(trace, step);
    return stalled->address ? STALL_USABLE : STALL_OVERWRITTEN;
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
                .address = expression_copy(&draft->kept, &draft->scratch, address),
                .value = expression_copy(&draft->kept, &draft->scratch, value),
                .width_bytes = move->loads_half ? 4 : 8,
            };
        }
    }
}

/* Returns the access if the step has one that is worth keeping, and there is room. */
static struct stall_access *add_implied(struct recipe_draft *draft, const struct trace *trace,
                                        const struct trace_step *step, bool writes)
{
    const struct instruction *instruction = step->instruction;
    struct stall_recipe *recipe = draft->recipe;

    if (!instruction || instruction == draft->stalled || instruction->memory.writes != writes ||
        instruction->memory.address.base == trace->function->architecture->stack_pointer ||
        recipe->implied_count == STALL_IMPLIED_LIMIT) {
        return NULL;
    }
    expression address = trace_address(trace, step);
    if (!address) {
        return NULL;
    }
    draft->implied[recipe->implied_count] = describe(draft, step, address);
    return &draft->implied[recipe->implied_count++];
}

/* The steps by their distance from the sample, ahead and behind in turn; NULL where none is. */
static const struct trace_step *nearby_step(const struct trace *trace, size_t rank)
{
    size_t at = rank % 2 ? TRACE_REACH - 1 - rank / 2 : TRACE_REACH + rank / 2;

    return at >= trace->first && at < trace->end ? &trace->steps[at] : NULL;
}

static void add_own_accesses(struct recipe_draft *draft, bool writes)
{
    for (size_t rank = 0; rank < (size_t)2 * TRACE_REACH; rank++) {
        const struct trace_step *step = nearby_step(&draft->trace, rank);

        if (step) {
            (void)add_implied(draft, &draft->trace, step, writes);
        }
    }
}

static bool is_in_trace(const struct trace *trace, const struct instruction *instruction)
{
    for (size_t i = trace->first; i < trace->end; i++) {
        if (trace->steps[i].instruction == instruction) {
            return true;
        }
    }
    return false;
}

/* Those of the block that a branch may go to. */
static void add_guarded_stores(struct recipe_draft *draft, const struct trace_step *branch,
                               uint64_t address)
{
    const struct function *function = draft->trace.function;
    const struct instruction *start = function_instruction_at(function, address);
    struct trace *side = &draft->side_trace;
    struct guard guard;

    if (!start || is_in_trace(&draft->trace, start) ||
        !guard_of_branch(&draft->trace, branch, address, &guard)) {
        return;
    }
    trace_block_after(side, &draft->trace, branch, function_block_of(function, start));
    for (size_t i = side->first; i < side->end; i++) {
        struct stall_access *access = add_implied(draft, side, &side->steps[i], true);

        if (access) {
            access->outside_loop = branch->outside_loop;
            access->guard = keep_guard(draft, guard);
        }
    }
}

static void add_branches_stores(struct recipe_draft *draft)
{
    for (size_t rank = 0; rank < (size_t)2 * TRACE_REACH; rank++) {
        const struct trace_step *step = nearby_step(&draft->trace, rank);
        const struct instruction *branch = step ? step->instruction : NULL;

        if (branch && branch->condition) {
            add_guarded_stores(draft, step, branch->address + branch->size);
            add_guarded_stores(draft, step, branch->target);
        }
    }
}

static void add_stores_of(struct recipe_draft *draft, const struct function *callee,
                          const struct trace_step *call)
{
    struct trace *trace = &draft->side_trace;
    uint64_t return_address = call->instruction->address + call->instruction->size;

    trace_into(trace, callee, call, &draft->scratch);
    for (size_t i = trace->first; i < trace->end; i++) {
        struct stall_access *access = add_implied(draft, trace, &trace->steps[i], true);

        if (access) {
            access->outside_loop = call->outside_loop;
            access->in_callee = true;
            access->call_distance = (int64_t)(return_address - draft->sampled->address);
        }
    }
}

/* A setter is over too quickly to be sampled itself. */
static bool add_callees_stores(struct recipe_draft *draft, struct code_cache *code,
                               struct image *image, struct error *error)
{
    size_t calls = 0;

    for (size_t rank = 0; rank < (size_t)2 * TRACE_REACH && calls < CALLEE_LIMIT; rank++) {
        const struct trace_step *step = nearby_step(&draft->trace, rank);
        const struct instruction *call = step ? step->instruction : NULL;
        const struct function *callee;

        if (!call || call->flow != FLOW_CALL || !call->target) {
            continue;
        }
        calls++;
        if (!code_function_at(code, image, call->target, &callee, error)) {
            return false;
        }
        if (callee && callee->entry == call->target) {
            add_stores_of(draft, callee, step);
        }
    }
    return true;
}

static bool finish_recipe(struct recipe_draft *draft, struct arena *arena, struct error *error)
{
    struct stall_recipe *recipe = draft->recipe;

    recipe->ignores_top_byte = draft->trace.function->architecture->elf_machine == EM_AARCH64;
    recipe->loop = draft->trace.loop;
    recipe->loop.counter = expression_copy(&draft->kept, &draft->scratch, recipe->loop.counter);
    recipe->loop.limit = expression_copy(&draft->kept, &draft->scratch, recipe->loop.limit);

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
    add_own_accesses(draft, true);
    add_branches_stores(draft);
    if (!add_callees_stores(draft, code, image, error)) {
        return false;
    }
    if (!recipe->obstacle) {
        add_own_accesses(draft, false);
    }
    return finish_recipe(draft, arena, error);
}

static enum expression_outcome find_address(const struct stall_recipe *recipe,
                                            const struct stall_access *access,
                                            const struct expression_inputs *inputs,
                                            uint64_t *address)
{
    enum expression_outcome outcome =
        expression_evaluate(recipe->nodes, access->address, inputs, address);

    *address &= recipe->ignores_top_byte ? UINT64_MAX >> 8 : UINT64_MAX;
    return outcome;
}

enum stall_obstacle stall_address(const struct stall_recipe *recipe,
                                  const struct expression_inputs *inputs, uint64_t *address)
{
    if (recipe->obstacle) {
        return recipe->obstacle;
    }
    if (!guard_holds(&recipe->stalled.guard, recipe->nodes, inputs)) {
        return STALL_BRANCH_TARGET;
    }
    enum expression_outcome outcome = find_address(recipe, &recipe->stalled, inputs, address);
    if (outcome == EXPRESSION_EVALUATED) {
        return STALL_USABLE;
    }
    return outcome == EXPRESSION_LACKS_REGISTER ? STALL_NO_REGISTERS : STALL_OVERWRITTEN;
}

/* As many samples are this near to a loop's start as to its end, so this serves for both. */
static bool loop_ends_soon(const struct stall_recipe *recipe,
                           const struct expression_inputs *inputs)
{
    const struct counted_loop *loop = &recipe->loop;
    uint64_t counter;
    uint64_t limit;

    if (!loop->step || expression_evaluate(recipe->nodes, loop->counter, inputs, &counter) ||
        expression_evaluate(recipe->nodes, loop->limit, inputs, &limit)) {
        return false;
    }
    /* The upper half of a register is not always part of the count. */
    uint64_t distance = min_u64((uint32_t)(limit - counter), (uint32_t)(counter - limit));
    return distance / loop->step * loop->instruction_count <= LOOP_INSTRUCTIONS;
}

bool stall_implied_address(const struct stall_recipe *recipe, const struct stall_access *access,
                           const struct expression_inputs *inputs, uint64_t *address)
{
    return (!access->outside_loop || loop_ends_soon(recipe, inputs)) &&
           guard_holds(&access->guard, recipe->nodes, inputs) &&
           find_address(recipe, access, inputs, address) == EXPRESSION_EVALUATED;
}
