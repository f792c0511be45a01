/*
 * The instructions that certainly run before and after a sampled one, whichever way the branches
 * go, and what the registers hold at each. Code that only may run is stepped over, and what it
 * writes is forgotten.
 *
 * Each runs at least as often as the sampled instruction, but for those outside a loop that holds
 * the sample. The trace leaves such a loop only if the registers say how long it is.
 */
#ifndef COLLECTOR_STALLS_TRACE_H
#define COLLECTOR_STALLS_TRACE_H

#include "collector/code/code.h"
#include "collector/stalls/expression.h"

enum {
    TRACE_REACH = 48, /* steps each way */
};

struct trace_step {
    const struct instruction *instruction; /* NULL for code that was stepped over */
    register_set changed;
    bool outside_loop;
    expression before[REGISTER_COUNT];
};

/* A loop that ends when `counter`, which moves by `step` each time round, reaches `limit`. */
struct counted_loop {
    expression counter;
    expression limit;
    uint32_t step; /* without its sign; 0 if there is no such loop */
    uint32_t instruction_count;
};

struct trace {
    const struct function *function;
    struct expression_builder *builder;
    size_t first; /* steps [first, end); the sampled instruction is at TRACE_REACH */
    size_t end;
    struct counted_loop loop;
    struct trace_step steps[2 * TRACE_REACH + 1];
};

/* Fills the trace, which borrows the function and the builder. */
void trace_around(struct trace *trace, const struct function *function,
                  const struct instruction *sampled, struct expression_builder *builder);

/* Likewise from a function's entry on, with the registers as they were before `call`. */
void trace_into(struct trace *trace, const struct function *callee, const struct trace_step *call,
                struct expression_builder *builder);

/* One block that `whole` stepped over, supposing that it ran just before the sample. */
void trace_block_before(struct trace *trace, const struct trace *whole,
                        const struct basic_block *block);

/* Or supposing that it runs just after a branch of `whole`. */
void trace_block_after(struct trace *trace, const struct trace *whole,
                       const struct trace_step *branch, const struct basic_block *block);

/* Of a step that has an instruction. Unknown unless it touches memory at one plain address. */
expression trace_address(const struct trace *trace, const struct trace_step *step);

#endif
