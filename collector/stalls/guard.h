/* Which way a branch goes, where the sampled registers say so. Only x86-64's are decoded. */
#ifndef COLLECTOR_STALLS_GUARD_H
#define COLLECTOR_STALLS_GUARD_H

#include "collector/stalls/trace.h"

/* Zeroed, it always holds. */
struct guard {
    expression left;
    expression right;
    uint8_t comparison;
    uint8_t compared_bytes;
    uint8_t condition;
    bool negated;
};

/* The guard under which a step of the trace goes on at `address`. False if there is none. */
bool guard_of_branch(const struct trace *trace, const struct trace_step *branch, uint64_t address,
                     struct guard *guard);

/* False too if an operand is unknown. */
bool guard_holds(const struct guard *guard, const struct expression_node *nodes,
                 const struct expression_inputs *inputs);

#endif
