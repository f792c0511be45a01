#include "collector/stalls/guard.h"

bool guard_of_branch(const struct trace *trace, const struct trace_step *branch, uint64_t address,
                     struct guard *guard)
{
    const struct instruction *jump = branch->instruction;

    if (!jump || !jump->condition || branch == &trace->steps[trace->first] ||
        branch[-1].instruction != jump - 1 || !jump[-1].comparison ||
        jump->target == jump->address + jump->size) {
        return false;
    }
    const struct instruction *test = jump - 1;
    struct register_sum left = register_sum_of(test->value.base, 0);
    struct register_sum right = register_sum_of(test->value.index, test->value.displacement);

    *guard = (struct guard){
        .left = expression_sum(trace->builder, &left, branch->before),
        .right = expression_sum(trace->builder, &right, branch->before),
        .comparison = test->comparison,
        .compared_bytes = test->compared_bytes,
        .condition = jump->condition,
        .negated = jump->is_negated == (address == jump->target),
    };
    return guard->left && guard->right;
}

bool guard_holds(const struct guard *guard, const struct expression_node *nodes,
                 const struct expression_inputs *inputs)
{
    uint64_t left;
    uint64_t right;

    if (!guard->condition) {
        return true;
    }
    if (expression_evaluate(nodes, guard->left, inputs, &left) ||
        expression_evaluate(nodes, guard->right, inputs, &right)) {
        return false;
    }
    if (guard->comparison == COMPARISON_AND) {
        left &= right;
        right = 0;
    }
    /* At the top of the word, the compared bytes have their sign in place. */
    left <<= 64 - 8 * guard->compared_bytes;
    right <<= 64 - 8 * guard->compared_bytes;

    bool met = (guard->condition & CONDITION_EQUAL && left == right) ||
               (guard->condition & CONDITION_BELOW && left < right) ||
               (guard->condition & CONDITION_LESS && (int64_t)left < (int64_t)right);
    return met != guard->negated;
}
