/* Private to this folder: where DWARF says that a function's variables are, as its code runs. */
#ifndef COLLECTOR_TYPES_BINDINGS_H
#define COLLECTOR_TYPES_BINDINGS_H

#include "collector/types/data_type.h"

enum {
    /* Stands for the canonical frame address: the stack pointer before the function was called. */
    FRAME_ADDRESS = NO_REGISTER - 1
};

/* One variable, or one piece of it, over one range of code. */
struct binding {
    struct code_range range;
    const struct data_type *type;
    uint64_t offset; /* `base` points this far into `type`; it may wrap below 0 */
    /* If the variable itself is in that memory, these of its bytes are. Else `base` holds it, a
     * pointer to `type`, and both are 0. */
    uint64_t first_byte;
    uint64_t end_byte;
    Dwarf_Die scope;
    uint32_t depth; /* of its scope */
    uint8_t base;   /* a register, or FRAME_ADDRESS */
    bool is_home;   /* the variable is here throughout its scope, not merely spilled */
};

struct call_site {
    uint64_t return_address;
    Dwarf_Die callee;
};

/* Starts zeroed. */
struct bindings {
    ARRAY_OF(struct binding) all;
    ARRAY_OF(struct call_site) calls; /* by address */
    register_set lost_in_calls;       /* under the conventions of its compiler */
};

static inline bool binding_is_memory(const struct binding *binding)
{
    return binding->end_byte != 0;
}

static inline bool binding_is_live(const struct binding *binding, uint64_t address)
{
    return address >= binding->range.start && address < binding->range.end;
}

void bindings_read(struct dwarf_index *info, Dwarf_Die *die, const struct function *function,
                   struct bindings *bindings);
void bindings_release(struct bindings *bindings);

/* What the pointer that a call returns points to, or NULL. */
const struct data_type *bindings_call_result(struct dwarf_index *info,
                                             const struct bindings *bindings,
                                             const struct instruction *call);

#endif
