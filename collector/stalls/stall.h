/*
 * Turns a timer sample into the memory access that it waited for.
 *
 * A timer interrupt is taken when the oldest instruction in flight completes, so time spent on a
 * slow access shows up at the instruction after it. The sampled registers are those after the
 * access. How to get its address from them is worked out once for each sampled instruction.
 *
 * A plain store does not wait, so it is hardly ever sampled. But the registers of any sample also
 * give the addresses of accesses that certainly run near it: its implied accesses.
 */
#ifndef COLLECTOR_STALLS_STALL_H
#define COLLECTOR_STALLS_STALL_H

#include "collector/stalls/guard.h"
#include "common/util/arena.h"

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
    STALL_IMPLIED_LIMIT = 12,
    STALL_WORD_LIMIT = 4,
};

struct stall_access {
    int64_t code_distance; /* from the sampled instruction to this one */
    int64_t call_distance; /* if `in_callee`: likewise, to where the call returns */
    struct guard guard;    /* for an access on one side of a branch */
    expression address;
    expression next_address; /* of a load that walks a list: where it reads in the next node */
    uint16_t width_bytes;
    bool reads;
    bool writes; /* also for a stalled load whose result is stored back, as in x++ */
    bool atomic;
    bool only_probes;
    bool outside_loop;
    bool in_callee;
};

/* A word of memory that was just loaded or stored, and is still in a register. */
struct stall_word {
    expression address;
    expression value;
    uint16_t width_bytes;
};

/* Where the function returns, if it certainly does within reach, and with which registers. */
struct stall_return {
    expression address;
    expression registers[REGISTER_COUNT]; /* in perf's numbering */
    bool outside_loop;
};

/* What the samples at one instruction show. The arrays are borrowed from an arena. */
struct stall_recipe {
    enum stall_obstacle obstacle; /* unless STALL_USABLE, `stalled` means nothing */
    struct stall_access stalled;
    const struct stall_access *implied; /* nearest first, and stores before loads */
    const struct expression_node *nodes;
    struct stall_word words[STALL_WORD_LIMIT];
    struct counted_loop loop;
    struct stall_return way_out;
    expression stack_pointer;
    uint8_t implied_count;
    uint8_t word_count;
    bool follows_call;
    bool ignores_top_byte; /* on arm64 it may hold a tag */
};

/*
 * For a sample at `code_address` in the image, which may be NULL. Safe from many threads, each with
 * its own arena, and fails only when memory runs out.
 */
MUST_CHECK bool stall_recipe_at(struct code_cache *code, struct image *image, uint64_t code_address,
                                struct arena *arena, struct stall_recipe *recipe,
                                struct error *error);

/* Of the access that the sample waited for. */
enum stall_obstacle stall_address(const struct stall_recipe *recipe,
                                  const struct expression_inputs *inputs, uint64_t *address);

/* False if it is unknown, or if the access is branched around or lies beyond a loop that has long
 * to run. */
bool stall_implied_address(const struct stall_recipe *recipe, const struct stall_access *access,
                           const struct expression_inputs *inputs, uint64_t *address);

/* What a sample would hold that was taken just after the function returned. */
struct caller_state {
    uint64_t address;
    uint64_t register_mask;
    uint64_t registers[REGISTER_COUNT]; /* one for each bit of the mask */
};

/* False unless the function returns soon, to an address that is known. */
bool stall_return_to(const struct stall_recipe *recipe, const struct expression_inputs *inputs,
                     struct caller_state *caller);

#endif
