/*
 * One machine instruction, reduced to what x86-64 and arm64 have in common: where control goes,
 * which general registers change, how addresses are computed, and what memory is touched.
 *
 * Registers have their DWARF numbers. Whatever is not modelled is an OPERATION_OTHER whose
 * `written` covers all it may change, so a reader of this form loses precision, never soundness.
 */
#ifndef COLLECTOR_CODE_INSTRUCTION_H
#define COLLECTOR_CODE_INSTRUCTION_H

#include "common/util/basics.h"

enum {
    REGISTER_COUNT = 32,
    NO_REGISTER = 0xff,
    VECTOR_COUNT = 16,
    VECTOR_BYTES = 16,
};

typedef uint32_t register_set;

static inline register_set register_bit(unsigned number)
{
    return number < REGISTER_COUNT ? (register_set)1 << number : 0;
}

/* A machine, and a calling convention on it. */
struct architecture {
    uint16_t elf_machine;
    uint8_t stack_pointer;
    uint8_t frame_pointer;
    uint8_t task_pointer; /* says which task runs; NO_REGISTER where a thread is all there is */
    uint8_t result;
    uint8_t result_address;       /* says where to put a result that is too large for registers */
    uint8_t return_address_bytes; /* what a call pushes */
    bool probes_pointers;
    register_set arguments;
    register_set results;
    register_set lost_in_calls;
};

enum extension {
    EXTEND_NONE,
    EXTEND_UNSIGNED_32,
    EXTEND_SIGNED_32,
};

/* base + extended(index) x scale + displacement, modulo 2^64. */
struct register_sum {
    uint64_t displacement;
    uint64_t scale;
    uint8_t base; /* either may be NO_REGISTER */
    uint8_t index;
    uint8_t extension;
    bool in_image; /* the displacement is an address in the image, which moves when it is loaded */
};

static inline struct register_sum register_sum_of(uint8_t base, uint64_t displacement)
{
    return (struct register_sum){.base = base, .index = NO_REGISTER, .displacement = displacement};
}

enum flow {
    FLOW_NEXT,
    FLOW_BRANCH, /* to `target`, or on */
    FLOW_JUMP,
    FLOW_INDIRECT_JUMP,
    FLOW_CALL, /* `target` is 0 if it is indirect */
    FLOW_STOP, /* a return or a trap */
};

enum instruction_operation {
    OPERATION_OTHER,
    OPERATION_SUM,        /* data[0] = value */
    OPERATION_PRODUCT,    /* data[0] = value, with its index also multiplied by data[1] */
    OPERATION_MASK,       /* data[0] = value.base & value.displacement */
    OPERATION_SELECT,     /* data[0] = value.base or value.index */
    OPERATION_LOAD,       /* data[0], and data[1] of a pair, get whole words of memory */
    OPERATION_STORE,      /* the reverse */
    OPERATION_ADD_LOADED, /* data[0] += a word of memory */
    OPERATION_COMPARE,    /* only sets flags, and may fuse with a branch that follows */
    OPERATION_PADDING,
};

/* How an instruction sets the flags from value.base, and value.index or else value.displacement. */
enum instruction_comparison {
    COMPARISON_UNKNOWN,
    COMPARISON_SUBTRACT,
    COMPARISON_AND,
};

/* A branch is taken if any of its conditions is met. With none, it is not known when. */
enum condition {
    CONDITION_EQUAL = 1,
    CONDITION_BELOW = 2, /* unsigned */
    CONDITION_LESS = 4,
};

enum addressing {
    ADDRESSING_NONE,    /* no memory is touched */
    ADDRESSING_PLAIN,   /* at `address` */
    ADDRESSING_THREAD,  /* at `address` from the thread's own storage (%fs) */
    ADDRESSING_PER_CPU, /* at `address` from %gs */
    ADDRESSING_OPAQUE,  /* at several places, or at one that a sum cannot express */
};

struct memory_access {
    struct register_sum address; /* from the registers as they were before the instruction */
    uint64_t step; /* then added to the base register: a push, a pop or a write-back */
    uint16_t width_bytes;
    uint8_t addressing;
    bool reads;
    bool writes;
    bool atomic;
    bool only_probes; /* it checks a pointer, and needs none of the bytes */
};

/* What happens to the two words of a vector register. Decoded only on x86-64. */
enum lane_move_kind {
    LANES_UNTOUCHED,
    LANES_LOAD,        /* both of `to` come from memory */
    LANES_HIGH_TO_LOW, /* the low word of `to` gets the high word of `from` */
    LANES_GET_LOW,     /* data[0] gets that word of `from` */
    LANES_GET_HIGH,
    LANES_OTHER, /* any vector register may change */
};

struct lane_move {
    uint8_t kind;
    uint8_t to;
    uint8_t from;
};

struct instruction {
    uint64_t address;
    uint64_t target;
    struct register_sum value;
    struct memory_access memory;
    register_set written; /* but for the base register's step, and what a callee does */
    uint8_t size;
    uint8_t flow;
    uint8_t operation;
    uint8_t data[2];
    struct lane_move lanes;
    bool narrow;        /* the result is cut to 32 bits */
    uint8_t loads_half; /* an OPERATION_OTHER: data[0] gets 32 bits of memory, so extended */
    uint8_t field_bits; /* likewise: it gets this many bits of value.base, from `field_start` */
    uint8_t field_start;
    uint8_t comparison;
    uint8_t compared_bytes;
    uint8_t condition;
    bool tests_with_al;
    bool is_fence;   /* it only waits for the stores before it */
    bool is_negated; /* the branch is taken if none of the conditions is met */
};

#endif
