/* Private to the planner: a new order of the fields, by who uses them. */
#ifndef REPORTER_FIX_REGROUP_H
#define REPORTER_FIX_REGROUP_H

#include "reporter/fix/rules.h"

/*
 * Puts first the fields that are not written, and then those that are, grouped by who uses them
 * together. Fields with no samples go with the first: a load that hits the cache is seldom sampled.
 * Adds the rule that parts the two kinds. Changes nothing if some field cannot move. False when
 * memory runs out.
 */
MUST_CHECK bool regroup_fields(struct layout *layout, rule_list *rules);

#endif
