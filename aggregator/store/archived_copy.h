/*
 * A copy of a recording as the archive knows it. Its object is the profile as it was sent, and the
 * object's name holds what else the ledger needs: ID-DIGEST-FILED_NS-ARRIVED_NS-REPLACES.hitmap.
 */
#ifndef AGGREGATOR_STORE_ARCHIVED_COPY_H
#define AGGREGATOR_STORE_ARCHIVED_COPY_H

#include "aggregator/objects/object_store.h"
#include "common/cluster/stored_copy.h"

struct archived_copy {
    struct stored_copy copy; /* its serial is 0 unless it was read from the ledger */
    uint64_t filed_ns;
};

typedef ARRAY_OF(struct archived_copy) archived_copy_list;

/* Sets the transfer's name. */
void archived_copy_name(const struct archived_copy *archived, struct object_transfer *transfer);

/* False for any name that archived_copy_name would not write. */
bool archived_copy_parse(const char *name, struct archived_copy *archived);

/* For qsort. Copies are equal if their names are. */
int archived_copy_compare(const void *left, const void *right);

#endif
