/* A stall_recipe in the making, between recipe.c and implied.c. */
#ifndef COLLECTOR_STALLS_RECIPE_DRAFT_H
#define COLLECTOR_STALLS_RECIPE_DRAFT_H

#include "collector/stalls/stall.h"

/* Too large for a thread's stack. */
struct recipe_draft {
    struct stall_recipe *recipe;
    const struct instruction *sampled;
    const struct instruction *stalled;
    struct stall_access implied[STALL_IMPLIED_LIMIT];
    struct trace trace;
    struct trace side_trace; /* of a callee, or of one side of a branch */
    struct expression_builder scratch;
    struct expression_builder kept;
};

/* Each of these takes expressions of `scratch`, and gives those of `kept`. */
static inline expression recipe_draft_keep(struct recipe_draft *draft, expression value)
{
    return expression_copy(&draft->kept, &draft->scratch, value);
}

static inline struct guard recipe_draft_keep_guard(struct recipe_draft *draft, struct guard guard)
{
    guard.left = recipe_draft_keep(draft, guard.left);
    guard.right = recipe_draft_keep(draft, guard.right);
    return guard;
}

struct stall_access recipe_draft_describe(struct recipe_draft *draft, const struct trace_step *step,
                                          expression address);

/* implied.c, once the stalled access is described. Fails only when memory runs out. */
MUST_CHECK bool recipe_draft_add_implied(struct recipe_draft *draft, struct code_cache *code,
                                         struct image *image, struct error *error);

#endif
