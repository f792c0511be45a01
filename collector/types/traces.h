/* Private to this folder: the traced functions of an image, and what a trace says of a place. */
#ifndef COLLECTOR_TYPES_TRACES_H
#define COLLECTOR_TYPES_TRACES_H

#include "collector/types/tracer.h"

struct trace_entry {
    const struct function *function;
    uint64_t source; /* enum trace_source */
    /* Values */
    struct pointer_trace trace;
};

/* Traces the function on first use. Borrowed until the next trace; NULL when memory runs out. */
const struct trace_entry *traces_of(struct dwarf_index *info, enum trace_source source,
                                    Dwarf_Die *die, const struct function *function);

/* These accept NULL, which knows nothing. */
const struct traced_value *traces_handed(const struct trace_entry *entry, uint64_t code_address,
                                         uint8_t operand);
struct typed_place traces_place_of_instruction(const struct trace_entry *entry,
                                               uint64_t code_address);
struct typed_place traces_place_of_argument(const struct trace_entry *entry, uint64_t call_address,
                                            const struct argument_use *use);

#endif
