/*
 * Sending a backup's recordings to a running shard, which keeps what it has. It can be run again
 * after a failure. It needs an admin key.
 */
#ifndef AGGREGATOR_ADMIN_MERGE_BACKUP_H
#define AGGREGATOR_ADMIN_MERGE_BACKUP_H

#include "common/cluster/client.h"
#include "common/profile/gaps.h"

/* Starts zeroed. */
struct merge_backup_result {
    uint64_t restored;
    uint64_t duplicates;
    struct gaps left_out; /* recordings that are damaged, too old or too new */
};

void merge_backup_result_release(struct merge_backup_result *result);

/* Unless a recording is damaged or too new, the shard then has the backup's history too. */
MUST_CHECK bool merge_backup(const char *path, struct client *client,
                             const struct shard_address *shard, struct merge_backup_result *result,
                             struct error *error);

#endif
