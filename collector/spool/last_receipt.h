/*
 * A lone shard has no other to remember its receipts, so each spool remembers its last. When the
 * shard has restarted since, it is shown that receipt, and can then tell whether it has lost data.
 *
 * It is an extended attribute of the folder, since an empty folder is how scripts tell that all was
 * delivered. Like the notes that other shards keep, it is best effort.
 */
#ifndef COLLECTOR_SPOOL_LAST_RECEIPT_H
#define COLLECTOR_SPOOL_LAST_RECEIPT_H

#include "common/cluster/client.h"
#include "common/cluster/upload_info.h"

/* After a delivery to `shard`. Keeps the earlier receipt if the shard could not be shown it. */
void last_receipt_update(const char *spool, struct client *client,
                         const struct shard_address *shard, const struct upload_info *info,
                         const Wire__Receipt *receipt);

#endif
