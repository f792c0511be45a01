/*
 * Plans a type's new layout, and replays its costs against it.
 *
 * First come the rules: the pairs of fields that must not share a line. Then gaps are opened, one
 * broken rule at a time, where they part the fewest fields that are used together. No type is ever
 * given an alignment that its allocator may not honour.
 */
#ifndef REPORTER_FIX_PLANNER_H
#define REPORTER_FIX_PLANNER_H

#include "reporter/fix/layout.h"

/* Each fails only when memory runs out. `planned` starts as a copy of the type's own layout. */
MUST_CHECK bool planner_pad(const struct layout *now, struct layout *planned);
MUST_CHECK bool planner_reorder(const struct layout *now, struct layout *planned);

struct planner_replay {
    double cost;   /* that is left, and that fields which newly meet would add */
    bool is_worse; /* some do, beyond stray samples */
};

struct planner_replay planner_replay(const struct layout *now, const struct layout *planned);

#endif
