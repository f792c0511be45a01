/* The accesses of one block as they were, from which perf's Pareto can be made. */
#ifndef COLLECTOR_SHARING_PARETO_H
#define COLLECTOR_SHARING_PARETO_H

#include "collector/sharing/block_sums.h"

/* Adds the block's rows to TABLE_INSTANCE_ACCESSES. */
MUST_CHECK bool pareto_add_block(struct block_sums *sums, struct arena *scratch,
                                 struct error *error);

#endif
