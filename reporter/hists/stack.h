/* A sample's call stack as an array. */
#ifndef REPORTER_HISTS_STACK_H
#define REPORTER_HISTS_STACK_H

#include "common/profile/profile.h"

enum {
    /* The kernel's default limit is 127 frames. */
    DEEPEST_STACK = 1024
};

struct stack {
    row_id functions[DEEPEST_STACK]; /* innermost first */
    size_t depth;
};

/* Reads the innermost frames: at most `limit`, unless that is 0. */
static inline void stack_read(const struct profile *profile, row_id frame, uint64_t limit,
                              struct stack *stack)
{
    limit = limit ? min_u64(limit, DEEPEST_STACK) : DEEPEST_STACK;
    for (stack->depth = 0; frame && stack->depth < limit; stack->depth++) {
        const struct frame_row *row = profile_row(profile, TABLE_FRAMES, frame);

        stack->functions[stack->depth] = row->function;
        frame = row->caller;
    }
}

#endif
