/*
 * What a shard has been told about the other shards' hosts. A shard that is down cannot say whom it
 * holds, and one that was emptied does not know, so the others say it for it. No total depends on
 * it. They are in the table `sightings`, and with the run and serial of their receipts in
 * `receipts`.
 */
#ifndef AGGREGATOR_STORE_LOCATIONS_H
#define AGGREGATOR_STORE_LOCATIONS_H

#include "aggregator/store/store.h"
#include "common/cluster/history.h"
#include "common/profile/selection.h"
#include "common/util/arena.h"

struct host_location {
    uint32_t shard;
    const char *host;
    struct blob labels; /* packed, as in identity.h */
    uint64_t filed_ns;
    uint64_t first_ns;  /* of the recordings that the receipt stands for */
    struct run receipt; /* zeros if the shard or the collector was too old to give it */
};

typedef ARRAY_OF(struct host_location) host_location_list;

/* Part of the caller's write transaction. */
MUST_CHECK bool locations_add(struct store *store, const struct host_location *location,
                              struct error *error);

/* Appends each selected host of that shard with its latest time. The names are put in `arena`. */
MUST_CHECK bool locations_find(struct store *store, uint32_t shard,
                               const struct selection *selection, struct arena *arena,
                               host_location_list *found, struct error *error);

/* The same, for each host, run and day with receipts that the shard's sorted runs do not cover. */
MUST_CHECK bool locations_find_lost(struct store *store, uint32_t shard, const run_list *runs,
                                    const struct selection *selection, struct arena *arena,
                                    host_location_list *found, struct error *error);

/* Deletes those that lie wholly within the selection, in a transaction of its own, and the
 * senders of hosts that have no recording left. */
MUST_CHECK bool locations_forget(struct store *store, const struct selection *selection,
                                 struct error *error);

#endif
