/* The totals of findings, as they go from a shard to a reporter. */
#ifndef COMMON_CLUSTER_PACKED_TOTALS_H
#define COMMON_CLUSTER_PACKED_TOTALS_H

#include "common/cluster/wire.h"
#include "common/profile/finding_totals.h"

/* The message lives in the arena. */
MUST_CHECK bool packed_totals_make(const struct finding_totals *totals, struct arena *arena,
                                   Wire__FindingTotals **message, struct error *error);

/* Checks the message, which may be NULL, and adds it. */
MUST_CHECK bool packed_totals_add(const Wire__FindingTotals *message, struct finding_totals *totals,
                                  struct error *error);

#endif
