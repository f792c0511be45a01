/*
 * The samples that touch contended blocks, kept between the gathering and the explaining.
 *
 * They are filed in partitions by block, so that a worker can take up one partition at a time.
 * Beyond a budget they go to a scratch file, which keeps memory flat however long the recording is.
 */
#ifndef COLLECTOR_SHARING_TOUCHES_H
#define COLLECTOR_SHARING_TOUCHES_H

#include "common/util/array.h"

struct touch {
    uint64_t time_ns;
    uint64_t address;
    uint64_t physical_address;
    union {
        uint64_t period;
        uint64_t samples; /* below the cut-off, a touch stands for all of its line and data_src */
    };
    uint64_t data_src;
    uint64_t ip;
    uint32_t weight;  /* of an inferred access, which has none, its width */
    uint32_t block;   /* its index in the collection's list */
    uint32_t setting; /* its thread and CPU; see gather.h */
    uint32_t chunk;   /* settles ties in time by file order */
};

struct touch_store;

MUST_CHECK bool touch_store_new(size_t writer_count, size_t partition_count,
                                struct touch_store **store, struct error *error);
void touch_store_free(struct touch_store *store); /* accepts NULL */

/* Each writer is one thread at a time. */
MUST_CHECK bool touch_store_add(struct touch_store *store, size_t writer, const struct touch *touch,
                                struct error *error);

/* Pointers to touches, and the memory of those that had to be read back. Starts zeroed. */
struct touch_partition {
    ARRAY_OF(const struct touch *) touches;
    ARRAY_OF(struct touch) loaded;
};

/*
 * Once all are added, and from any thread: replaces the contents of `partition` with the touches of
 * partition `number`. Those of one chunk are in the order in which they were added.
 */
MUST_CHECK bool touch_store_load(const struct touch_store *store, size_t number,
                                 struct touch_partition *partition, struct error *error);
void touch_partition_release(struct touch_partition *partition);

#endif
