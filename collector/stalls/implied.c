/* Finds the accesses that a sample implies: in its function, beside branches, and in callees. */
#include "collector/stalls/recipe_draft.h"

enum {
    CALLEE_LIMIT = 3
};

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
    draft->implied[recipe->implied_count] = recipe_draft_describe(draft, step, address);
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
            access->guard = recipe_draft_keep_guard(draft, guard);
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

bool recipe_draft_add_implied(struct recipe_draft *draft, struct code_cache *code,
                              struct image *image, struct error *error)
{
    add_own_accesses(draft, true);
    add_branches_stores(draft);
    if (!add_callees_stores(draft, code, image, error)) {
        return false;
    }
    if (!draft->recipe->obstacle) {
        add_own_accesses(draft, false);
    }
    return true;
}
