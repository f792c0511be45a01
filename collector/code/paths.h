/* Where control must go within a function. Searches are bounded, and give up rather than guess. */
#ifndef COLLECTOR_CODE_PATHS_H
#define COLLECTOR_CODE_PATHS_H

#include "collector/code/code.h"

enum {
    PATHS_BLOCK_LIMIT = 24
};

enum path_direction {
    PATH_BACKWARD,
    PATH_FORWARD,
};

struct block_set {
    size_t count;
    const struct basic_block *blocks[PATHS_BLOCK_LIMIT];
};

bool paths_set_has(const struct block_set *set, const struct basic_block *block);

/* Adds the blocks next to one. False if control may come from, or go to, somewhere else too. */
bool paths_add_neighbours(const struct function *function, const struct basic_block *block,
                          enum path_direction direction, struct block_set *set);

/*
 * The nearest block that every path from `from` passes, or NULL. `between` gets the blocks that may
 * run on the way, with `from` itself if it can repeat.
 */
const struct basic_block *paths_next_certain(const struct function *function,
                                             const struct basic_block *from,
                                             enum path_direction direction,
                                             struct block_set *between);

/*
 * Whether, after `read`, the function can return or come round to it again with no call, no atomic
 * instruction and no store through the same base register on the way.
 */
bool paths_may_skip_writes(const struct function *function, const struct instruction *read);

/* Whether an instruction can come round again with its result still in its register. */
bool paths_repeat_with_result(const struct function *function, const struct instruction *start);

#endif
