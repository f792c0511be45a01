/* Whose a contended block is, and what each of its lines cost each service. */
#ifndef COLLECTOR_SHARING_LINE_SERVICES_H
#define COLLECTOR_SHARING_LINE_SERVICES_H

#include "collector/sharing/instance.h"

/*
 * Sets the key of the block's rows, where services are kept: that of each service with a good part
 * of its contention or its writes.
 */
MUST_CHECK bool line_services_find_key(struct block_sums *sums, struct error *error);

/* Adds the rows of TABLE_LINE_SERVICES for `instance->line`. */
MUST_CHECK bool line_services_add_costs(const struct instance *instance, struct error *error);

/* Works out what needs all of a recording's lines. Call it once its workers' parts are merged. */
MUST_CHECK bool line_services_finish(struct profile *profile, struct error *error);

#endif
