#include "common/metrics/formula.h"

#include <math.h>

struct evaluation {
    const struct formula_node *nodes;
    formula_operand_value *value;
    void *context;
};

static bool is_true(double value)
{
    return !isnan(value) && value != 0;
}

static double apply(enum formula_operation operation, double left, double right)
{
    /* One side can settle these two even if the other has no value. */
    if (operation == FORMULA_OR && (is_true(left) || is_true(right))) {
        return 1;
    }
    if (operation == FORMULA_AND && (left == 0 || right == 0)) {
        return 0;
    }
    if (isnan(left) || isnan(right)) {
        return NAN;
    }
    switch (operation) {
    case FORMULA_OR:
        return 0;
    case FORMULA_AND:
        return 1;
    case FORMULA_XOR:
        return is_true(left) != is_true(right);
    case FORMULA_LESS:
        return left < right;
    case FORMULA_LESS_OR_EQUAL:
        return left <= right;
    case FORMULA_GREATER:
        return left > right;
    case FORMULA_GREATER_OR_EQUAL:
        return left >= right;
    case FORMULA_EQUAL:
        return left == right;
    case FORMULA_ADD:
        return left + right;
    case FORMULA_SUBTRACT:
        return left - right;
    case FORMULA_MULTIPLY:
        return left * right;
    case FORMULA_DIVIDE:
        return right != 0 ? left / right : NAN;
    case FORMULA_REMAINDER:
        return trunc(right) != 0 ? fmod(trunc(left), trunc(right)) : NAN;
    case FORMULA_MIN:
        return fmin(left, right);
    case FORMULA_MAX:
        return fmax(left, right);
    case FORMULA_RATIO_OR_ZERO:
        return right != 0 ? left / right : 0;
    default:
        return NAN;
    }
}

static double evaluate(const struct evaluation *evaluation, size_t index)
{
    const struct formula_node *node = &evaluation->nodes[index];

    if (node->operation == FORMULA_NUMBER) {
        return node->number;
    }
    if (node->operation == FORMULA_OPERAND) {
        return evaluation->value(evaluation->context, node->operand);
    }
    double first = evaluate(evaluation, node->children[0]);
    if (node->operation == FORMULA_IF) {
        return isnan(first) ? NAN : evaluate(evaluation, node->children[first != 0 ? 1 : 2]);
    }
    double result = apply(node->operation, first, evaluate(evaluation, node->children[1]));
    return isfinite(result) ? result : NAN;
}

double formula_evaluate(const struct formula *formula, formula_operand_value *value, void *context)
{
    struct evaluation evaluation = {formula->nodes.items, value, context};

    return formula->nodes.count ? evaluate(&evaluation, formula->nodes.count - 1) : NAN;
}

static void mark(const struct evaluation *evaluation, size_t index, bool *reachable)
{
    const struct formula_node *node = &evaluation->nodes[index];

    if (node->operation == FORMULA_NUMBER) {
        return;
    }
    if (node->operation == FORMULA_OPERAND) {
        reachable[node->operand] = true;
        return;
    }
    mark(evaluation, node->children[0], reachable);
    if (node->operation != FORMULA_IF) {
        mark(evaluation, node->children[1], reachable);
        return;
    }
    double condition = evaluate(evaluation, node->children[0]);
    if (condition != 0) {
        mark(evaluation, node->children[1], reachable);
    }
    if (!is_true(condition)) {
        mark(evaluation, node->children[2], reachable);
    }
}

void formula_mark_reachable(const struct formula *formula, formula_operand_value *known_value,
                            void *context, bool *reachable)
{
    struct evaluation evaluation = {formula->nodes.items, known_value, context};

    if (formula->nodes.count) {
        mark(&evaluation, formula->nodes.count - 1, reachable);
    }
}
