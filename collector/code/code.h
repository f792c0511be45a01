/*
 * Functions as decoded instructions and the ways between them, for x86-64 and arm64.
 *
 * Decoding always runs forward from the start of a function, the only boundary that is certain.
 * Safe from many threads. A function is decoded once, never changes, and is borrowed from the
 * cache. Addresses are the image's. Calls fail only when memory runs out.
 */
#ifndef COLLECTOR_CODE_CODE_H
#define COLLECTOR_CODE_CODE_H

#include "collector/code/instruction.h"
#include "collector/symbols/image.h"

enum {
    FUNCTION_BYTES_LIMIT = 4 << 20
};

struct code_range {
    uint64_t start;
    uint64_t end;
};

/* Instructions that run one after the other; calls do not end a block. */
struct basic_block {
    uint32_t first; /* instructions [first, end) */
    uint32_t end;
    uint32_t first_edge; /* edges [first_edge, end_edge) lead here */
    uint32_t end_edge;
};

struct edge {
    uint32_t to; /* blocks */
    uint32_t from;
};

struct function {
    const struct architecture *architecture;
    ARRAY_OF(struct instruction) instructions; /* by address */
    ARRAY_OF(struct basic_block) blocks;       /* by address */
    ARRAY_OF(struct edge) edges;               /* by `to` */
    uint64_t entry;
    bool fixed_address;  /* a constant may be an address in the image */
    bool hidden_targets; /* it jumps through a table that was not found, or did not all decode */
};

struct code_cache;

/* The images that it is asked about must outlive it. */
MUST_CHECK bool code_cache_new(struct code_cache **cache, struct error *error);
void code_cache_free(struct code_cache *cache); /* accepts NULL */

/* The function around an address, by its symbol or else its unwind entry. NULL if unknown. */
MUST_CHECK bool code_function_at(struct code_cache *cache, struct image *image, uint64_t address,
                                 const struct function **function, struct error *error);

/* A function in several pieces, such as a hot and a cold one. It is entered at the first. */
MUST_CHECK bool code_function_of(struct code_cache *cache, struct image *image,
                                 const struct code_range *ranges, size_t range_count,
                                 const struct function **function, struct error *error);

/* Where a slot of the global offset table points, if into its own image, of which a function
 * must have been decoded. */
bool code_slot_target(struct code_cache *cache, struct image *image, uint64_t slot_address,
                      uint64_t *target);

/* NULL unless an instruction starts there. */
const struct instruction *function_instruction_at(const struct function *function,
                                                  uint64_t address);

const struct basic_block *function_block_of(const struct function *function,
                                            const struct instruction *instruction);

#endif
