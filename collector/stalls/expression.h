/*
 * Values, such as addresses, as expressions over what a timer sample holds: its registers, and
 * words of memory that other samples showed. Built once for a sampled instruction, and evaluated
 * for each of its samples.
 */
#ifndef COLLECTOR_STALLS_EXPRESSION_H
#define COLLECTOR_STALLS_EXPRESSION_H

#include "collector/code/instruction.h"

/*
 * The index of a node. Whatever is built from EXPRESSION_UNKNOWN, or past a limit, is unknown too.
 */
typedef uint16_t expression;

enum {
    EXPRESSION_UNKNOWN,
    EXPRESSION_ZERO,
    EXPRESSION_FIRST_NODE,
    EXPRESSION_NODE_LIMIT = 1024,
};

struct expression_node {
    uint64_t constant;
    uint64_t scale;
    expression base;
    expression index;
    uint8_t kind;
    uint8_t extension;
    uint8_t size; /* how many nodes its evaluation visits */
    bool in_image;
};

struct expression_builder {
    size_t count; /* starts as EXPRESSION_FIRST_NODE */
    struct expression_node nodes[EXPRESSION_NODE_LIMIT];
};

/* In both, `number` is as in instruction.h. NO_REGISTER if the machine has no such register. */
unsigned expression_perf_register(const struct architecture *architecture, unsigned number);
expression expression_register(struct expression_builder *builder,
                               const struct architecture *architecture, uint8_t number);
expression expression_plus(struct expression_builder *builder, expression value, uint64_t constant);
expression expression_masked(struct expression_builder *builder, expression value, unsigned shift,
                             uint64_t mask); /* shifted right first */
expression expression_extended(struct expression_builder *builder, expression value,
                               enum extension extension);
expression expression_word_at(struct expression_builder *builder, expression address,
                              uint64_t width_bytes);

/* `registers` has the value of each of REGISTER_COUNT. */
expression expression_sum(struct expression_builder *builder, const struct register_sum *sum,
                          const expression *registers);

/* Adds an expression of `from` to `to`, so that the nodes that nothing needs can be left behind. */
expression expression_copy(struct expression_builder *to, const struct expression_builder *from,
                           expression value);

/* Whether it can be evaluated with no word of memory. */
bool expression_needs_only_registers(const struct expression_node *nodes, expression value);

/* All borrowed. */
struct expression_inputs {
    uint64_t load_bias; /* the sample's run-time address less its address in the image */
    uint64_t register_mask;
    const uint64_t *registers; /* one for each bit of the mask, in perf's numbering */
    bool (*find_word)(const void *context, uint64_t address, uint64_t width_bytes, uint64_t *word);
    const void *context;
};

enum expression_outcome {
    EXPRESSION_EVALUATED,
    EXPRESSION_LACKS_REGISTER,
    EXPRESSION_LACKS_VALUE,
};

enum expression_outcome expression_evaluate(const struct expression_node *nodes, expression value,
                                            const struct expression_inputs *inputs,
                                            uint64_t *result);

#endif
