#include "collector/stalls/stall.h"

enum {
    /* What lies beyond a loop is implied only this near to the loop's end. Otherwise one store
     * after a long computation would pass for a stream of them. */
    LOOP_INSTRUCTIONS = 1024,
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

static enum expression_outcome find_address(const struct stall_recipe *recipe, expression wanted,
                                            const struct expression_inputs *inputs,
                                            uint64_t *address)
{
    enum expression_outcome outcome = expression_evaluate(recipe->nodes, wanted, inputs, address);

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
    enum expression_outcome outcome =
        find_address(recipe, recipe->stalled.address, inputs, address);
    /*
     * The node that it waited for is lost. The next one stands in: it is read at once, and alike.
     */
    if (outcome == EXPRESSION_LACKS_VALUE && recipe->stalled.next_address) {
        outcome = find_address(recipe, recipe->stalled.next_address, inputs, address);
    }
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
           find_address(recipe, access->address, inputs, address) == EXPRESSION_EVALUATED;
}

bool stall_return_to(const struct stall_recipe *recipe, const struct expression_inputs *inputs,
                     struct caller_state *caller)
{
    const struct stall_return *way_out = &recipe->way_out;
    size_t count = 0;

    if ((way_out->outside_loop && !loop_ends_soon(recipe, inputs)) ||
        expression_evaluate(recipe->nodes, way_out->address, inputs, &caller->address)) {
        return false;
    }
    caller->register_mask = 0;
    for (unsigned number = 0; number < REGISTER_COUNT; number++) {
        if (!expression_evaluate(recipe->nodes, way_out->registers[number], inputs,
                                 &caller->registers[count])) {
            caller->register_mask |= UINT64_C(1) << number;
            count++;
        }
    }
    return true;
}
