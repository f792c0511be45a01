/*
 * Turns a timer sample into the memory access that it waited for.
 *
 * A timer interrupt is taken when the oldest instruction in flight completes, so time spent on a
 * slow access shows up at the instruction after it. The sampled registers are those after the
 * access. How to get its address from them is worked out once for each sampled instruction.
 */
#ifndef COLLECTOR_STALLS_STALL_H
#define COLLECTOR_STALLS_STALL_H

#include "collector/symbols/image.h"

struct code_cache;

enum stall_obstacle {
    STALL_USABLE,
    STALL_NO_REGISTERS,
    STALL_IN_KERNEL,
    STALL_NO_CODE,
    STALL_NO_BOUNDARY,
    STALL_BRANCH_TARGET,
    STALL_NO_ACCESS,
    STALL_OVERWRITTEN,
    STALL_UNKNOWN_ADDRESS,
    STALL_THREAD_LOCAL,
    STALL_UNMAPPED,
    STALL_OBSTACLE_COUNT,
};

/* For the tally of unusable samples, such as "timer: at a branch target". */
const char *stall_obstacle_text(enum stall_obstacle obstacle);

enum {
    STALL_TERM_LIMIT = 4
};

struct stall_term {
    uint64_t scale;
    uint8_t perf_register; /* its bit in sample_regs_user */
    uint8_t extension;
};

/* The address is displacement + the terms, and moves with the image if `in_image`. */
struct stall_recipe {
    enum stall_obstacle obstacle; /* unless STALL_USABLE, the rest means nothing */
    uint32_t width_bytes;
    int64_t code_distance; /* from the sampled instruction to the one that stalled */
    uint64_t displacement;
    struct stall_term terms[STALL_TERM_LIMIT];
    uint8_t term_count;
    bool in_image;
    bool ignores_top_byte; /* on arm64 it may hold a tag */
    bool reads;
    bool writes; /* also for a load whose result is stored back at once, as in x++ */
};

/*
 * For a sample at `code_address` in the image, which may be NULL. Safe from many threads, and fails
 * only when memory runs out.
 */
MUST_CHECK bool stall_recipe_at(struct code_cache *code, struct image *image, uint64_t code_address,
                                struct stall_recipe *recipe, struct error *error);

/*
 * `registers` has one value for each bit of `register_mask`, or is NULL. `load_bias` is the
 * sample's run-time address less its address in the image.
 */
enum stall_obstacle stall_address(const struct stall_recipe *recipe, uint64_t load_bias,
                                  uint64_t register_mask, const uint64_t *registers,
                                  uint64_t *address);

#endif
