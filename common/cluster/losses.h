/*
 * Finding the shards that were emptied or rolled back. Each shard tells its history, and all
 * compare that with the receipts that collectors have passed on to them. A client keeps no state.
 */
#ifndef COMMON_CLUSTER_LOSSES_H
#define COMMON_CLUSTER_LOSSES_H

#include "common/cluster/history.h"
#include "common/cluster/survey.h"

/* Starts zeroed. */
struct losses {
    struct missing_hosts hosts;
    struct survey witnesses;        /* its replies have the receipts that are not covered */
    bool is_refilling[SHARD_LIMIT]; /* by place in the config */
};

/* The replies of `survey` are Wire__Listing or Wire__Status. Release the losses in either case. */
MUST_CHECK bool losses_find(const struct survey *survey, const struct selection *selection,
                            struct losses *losses, struct error *error);
void losses_release(struct losses *losses);
#define AUTO_LOSSES CLEANUP(losses_release)

/* Shards go by their numbers. */
bool losses_include(const struct losses *losses, uint32_t shard);

/* Appends what the shard's history would have to cover. */
MUST_CHECK bool losses_list_runs(const struct losses *losses, uint32_t shard, run_list *runs,
                                 struct error *error);

/* Adds a gap for each shard with a loss or a refill, naming its hosts, and for each that failed to
 * compare. */
MUST_CHECK bool losses_add_gaps(const struct losses *losses, struct gaps *gaps,
                                struct error *error);

/*
 * Has the shard account for these runs, so that their receipts count as lost no more. For admins.
 */
MUST_CHECK bool losses_settle(struct client *client, const struct shard_address *shard,
                              const run_list *runs, struct error *error);

#endif
