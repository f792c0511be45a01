/* Private to the planner: which pairs of fields must not share a line. */
#ifndef REPORTER_FIX_RULES_H
#define REPORTER_FIX_RULES_H

#include "common/util/array.h"
#include "reporter/fix/layout.h"

typedef ARRAY_OF(struct shape_pair) rule_list;

/* False when memory runs out. */
MUST_CHECK bool rules_find(const struct layout *now, rule_list *rules);

/* Counts of samples below this are taken for strays, such as those of initializing an object. */
uint64_t rules_least_samples(const struct shape *shape);

#endif
