/* Brief runs of perf that show whether a plan works on this host. */
#ifndef COLLECTOR_RECORD_TRIAL_H
#define COLLECTOR_RECORD_TRIAL_H

#include "collector/record/record.h"

/* Whether the events open for the request's target. Settles `has_old_perf` and `has_cgroups`. */
MUST_CHECK bool trial_opens(struct record_plan *plan, struct error *error);

/*
 * Whether a small program that misses the cache gives a usable sample: for a hardware sampler, a
 * load with its address and its source. In some virtual machines one opens and never fires.
 */
MUST_CHECK bool trial_yields_samples(const struct record_plan *plan, struct error *error);

#endif
