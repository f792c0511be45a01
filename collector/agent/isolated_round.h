/*
 * Runs a round in a process of its own, under the budget's hard limits. Collecting reads binaries
 * that anybody on the host may have written, so whatever it does must not end the agent.
 */
#ifndef COLLECTOR_AGENT_ISOLATED_ROUND_H
#define COLLECTOR_AGENT_ISOLATED_ROUND_H

#include "collector/agent/round.h"

/*
 * As round_run, and removes the scratch folder. A host that cannot record, or whose round crashes,
 * still gets a profile, which says so. The caller must have no other threads.
 */
MUST_CHECK bool isolated_round_run(const struct round_options *options, struct round_result *result,
                                   struct error *error);

#endif
