#include "collector/stalls/expression.h"

#include <elf.h>

enum {
    /* Bounds the time and the depth of an evaluation. */
    SIZE_LIMIT = 32
};

enum node_kind {
    NODE_REGISTER, /* the one that perf numbers `constant` */
    NODE_SUM,      /* as a register_sum */
    NODE_MASK,     /* base >> scale & constant */
    NODE_WORD,     /* the `constant` bytes at base */
};

static unsigned size_of(const struct expression_builder *builder, expression value)
{
    return value < EXPRESSION_FIRST_NODE ? 0 : builder->nodes[value].size;
}

static expression add_node(struct expression_builder *builder, struct expression_node node)
{
    unsigned size = 1 + size_of(builder, node.base) + size_of(builder, node.index);

    if (!node.base || !node.index || size > SIZE_LIMIT || builder->count == EXPRESSION_NODE_LIMIT) {
        return EXPRESSION_UNKNOWN;
    }
    node.size = (uint8_t)size;
    builder->nodes[builder->count] = node;
    return (expression)builder->count++;
}

static expression add_unary(struct expression_builder *builder, enum node_kind kind,
                            expression base, uint64_t constant)
{
    struct expression_node node = {
        .kind = (uint8_t)kind, .base = base, .index = EXPRESSION_ZERO, .constant = constant};

    return add_node(builder, node);
}

unsigned expression_perf_register(const struct architecture *architecture, unsigned number)
{
    /* perf orders them ax, bx, cx, dx, and has the segment registers before r8. */
    static const uint8_t x86[] = {0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23};

    if (architecture->elf_machine != EM_X86_64) {
        return number;
    }
    return number < LENGTH_OF(x86) ? x86[number] : NO_REGISTER;
}

expression expression_register(struct expression_builder *builder,
                               const struct architecture *architecture, uint8_t number)
{
    unsigned in_perf = expression_perf_register(architecture, number);

    return in_perf == NO_REGISTER ? EXPRESSION_UNKNOWN
                                  : add_unary(builder, NODE_REGISTER, EXPRESSION_ZERO, in_perf);
}

expression expression_plus(struct expression_builder *builder, expression value, uint64_t constant)
{
    return constant ? add_unary(builder, NODE_SUM, value, constant) : value;
}

expression expression_masked(struct expression_builder *builder, expression value, unsigned shift,
                             uint64_t mask)
{
    struct expression_node node = {.kind = NODE_MASK,
                                   .base = value,
                                   .index = EXPRESSION_ZERO,
                                   .scale = shift,
                                   .constant = mask};

    return add_node(builder, node);
}

expression expression_word_at(struct expression_builder *builder, expression address,
                              uint64_t width_bytes)
{
    return add_unary(builder, NODE_WORD, address, width_bytes);
}

expression expression_extended(struct expression_builder *builder, expression value,
                               enum extension extension)
{
    struct expression_node node = {
        .kind = NODE_SUM,
        .base = EXPRESSION_ZERO,
        .index = value,
        .scale = 1,
        .extension = (uint8_t)extension,
    };

    return extension ? add_node(builder, node) : value;
}

expression expression_sum(struct expression_builder *builder, const struct register_sum *sum,
                          const expression *registers)
{
    struct expression_node node = {
        .kind = NODE_SUM,
        .constant = sum->displacement,
        .scale = sum->scale,
        .base = sum->base < REGISTER_COUNT ? registers[sum->base] : EXPRESSION_ZERO,
        .index = sum->index < REGISTER_COUNT ? registers[sum->index] : EXPRESSION_ZERO,
        .extension = sum->extension,
        .in_image = sum->in_image,
    };

    if (node.index == EXPRESSION_ZERO && !node.in_image) {
        return expression_plus(builder, node.base, node.constant);
    }
    return add_node(builder, node);
}

expression expression_copy(struct expression_builder *to, const struct expression_builder *from,
                           expression value)
{
    if (value < EXPRESSION_FIRST_NODE) {
        return value;
    }
    struct expression_node node = from->nodes[value];
    node.base = expression_copy(to, from, node.base);
    node.index = expression_copy(to, from, node.index);
    return add_node(to, node);
}

bool expression_needs_only_registers(const struct expression_node *nodes, expression value)
{
    if (value < EXPRESSION_FIRST_NODE) {
        return value == EXPRESSION_ZERO;
    }
    return nodes[value].kind != NODE_WORD &&
           expression_needs_only_registers(nodes, nodes[value].base) &&
           expression_needs_only_registers(nodes, nodes[value].index);
}

static uint64_t extend(uint64_t value, enum extension extension)
{
    if (extension == EXTEND_SIGNED_32) {
        return (uint64_t)(int64_t)(int32_t)value;
    }
    return extension == EXTEND_UNSIGNED_32 ? (uint32_t)value : value;
}

static enum expression_outcome read_register(const struct expression_inputs *inputs,
                                             uint64_t number, uint64_t *result)
{
    uint64_t bit = UINT64_C(1) << number;

    if (!inputs->registers || !(inputs->register_mask & bit)) {
        return EXPRESSION_LACKS_REGISTER;
    }
    *result = inputs->registers[__builtin_popcountll(inputs->register_mask & (bit - 1))];
    return EXPRESSION_EVALUATED;
}

enum expression_outcome expression_evaluate(const struct expression_node *nodes, expression value,
                                            const struct expression_inputs *inputs,
                                            uint64_t *result)
{
    uint64_t base;
    uint64_t index;

    *result = 0;
    if (value < EXPRESSION_FIRST_NODE) {
        return value == EXPRESSION_ZERO ? EXPRESSION_EVALUATED : EXPRESSION_LACKS_VALUE;
    }
    const struct expression_node *node = &nodes[value];
    if (node->kind == NODE_REGISTER) {
        return read_register(inputs, node->constant, result);
    }
    enum expression_outcome outcome = expression_evaluate(nodes, node->base, inputs, &base);
    if (outcome || (outcome = expression_evaluate(nodes, node->index, inputs, &index))) {
        return outcome;
    }
    if (node->kind == NODE_WORD) {
        bool found =
            inputs->find_word && inputs->find_word(inputs->context, base, node->constant, result);

        return found ? EXPRESSION_EVALUATED : EXPRESSION_LACKS_VALUE;
    }
    if (node->kind == NODE_MASK) {
        *result = base >> node->scale & node->constant;
    } else {
        *result = base + extend(index, node->extension) * node->scale + node->constant +
                  (node->in_image ? inputs->load_bias : 0);
    }
    return EXPRESSION_EVALUATED;
}
