/*
 * Private to this folder: follows pointers through one function.
 *
 * The function is run on what is known of its registers (traced_value.h), block by block, until
 * that no longer changes. DWARF's variables or BTF's prototypes give pointers their types; moves,
 * arithmetic, loads, spills and calls carry the types on; where paths meet, only what they agree on
 * is kept.
 *
 *   places.c   what an address points into, and which of several claims to believe
 *   step.c     one instruction
 *   trace.c    the whole function
 */
#ifndef COLLECTOR_TYPES_TRACER_H
#define COLLECTOR_TYPES_TRACER_H

#include "collector/types/bindings.h"
#include "collector/types/traced_value.h"

enum {
    SLOT_LIMIT = 16,
    RECOGNITION_LIMIT = 8,
};

/* A word in the frame whose content is known. */
struct slot {
    uint64_t offset;
    uint32_t frame;
    bool is_variable; /* and so may be written through a pointer */
    struct traced_value value;
};

struct machine_state {
    struct traced_value registers[REGISTER_COUNT];
    struct slot slots[SLOT_LIMIT]; /* the oldest first */
    size_t slot_count;
    bool frame_escaped; /* other code may hold a pointer into the frame */
};

/* A variable was seen to hold what until then was only an unknown number. */
struct recognition {
    uint64_t unknown;
    struct traced_value pointer; /* that the unknown itself is */
};

/* A pointer that an instruction passes to another function; or, if it is an argument, uses. */
struct handed_pointer {
    uint64_t code_address;
    uint8_t operand; /* a register, or MEMORY_OPERAND */
    struct traced_value value;
};

/* What gives pointers their types, or stands in for that. */
enum trace_source {
    TRACE_VARIABLES,  /* of the function, from DWARF */
    TRACE_PROTOTYPES, /* of the function and those that it calls, from the provider */
    TRACE_ARGUMENTS,  /* no types: pointers are told by the argument that they come from */
};

struct tracer {
    struct dwarf_index *info;
    const struct function *function;
    struct bindings bindings;
    struct unknowns unknowns;
    struct recognition recognized[RECOGNITION_LIMIT]; /* the latest */
    size_t recognition_count;
    ARRAY_OF(struct handed_pointer) handed;
    bool follows_arguments;
    bool uses_prototypes;
    /* Where it is now. */
    struct machine_state state;
    struct traced_value lanes[VECTOR_COUNT][2]; /* followed only within a block */
    uint32_t known_lanes;                       /* two bits for each vector, the low word's first */
    const struct instruction *instruction;
    const struct binding *const *nearby; /* the bindings that reach into the current block */
    size_t nearby_count;
};

/* The static variable that covers an address; `variable` may be NULL. */
struct typed_place place_of_static(struct dwarf_index *info, uint64_t address, Dwarf_Die *variable);

/* What a value of BASE_OBJECT points into. */
struct typed_place place_in_object(const struct traced_value *value);

/* What the current instruction's operand points into, `extra_bytes` further on. */
struct typed_place place_of_operand(struct tracer *tracer, struct traced_value address,
                                    uint64_t extra_bytes);

/* Whether a place in the frame is a variable's own, as opposed to a temporary or a spill. */
bool place_is_variable_home(const struct tracer *tracer, const struct traced_value *address);

/* The pointer that the live variables say a register holds. False if none does, or they clash. */
bool place_declared_pointer(struct tracer *tracer, uint8_t number, struct traced_value *value);

/* Takes a declared type for a value, unless it is already known to point into something larger. */
struct traced_value place_refine_pointer(struct tracer *tracer, struct traced_value known,
                                         struct traced_value declared);

/* As traced_value_join, but &list->head and node->next also agree, on a node. */
struct traced_value place_join_pointers(struct tracer *tracer, struct traced_value first,
                                        struct traced_value second);

/* Runs the current instruction. `changed` is the registers that need a new look at the variables;
 * it is set for the next instruction. `place` may be NULL; if it is not, the pointers that the
 * instruction hands on are added to the tracer's list. */
void tracer_step(struct tracer *tracer, register_set *changed, struct typed_place *place);

/* What is known of a function's instructions, in the arena of a dwarf_index. */
struct pointer_trace {
    const struct typed_place *places;    /* one for each */
    const struct handed_pointer *handed; /* by address */
    size_t handed_count;
};

/* `die` is the function's, for TRACE_VARIABLES. `places` is NULL on failure. */
struct pointer_trace tracer_run(struct dwarf_index *info, enum trace_source source, Dwarf_Die *die,
                                const struct function *function);

#endif
