/*
 * The samples that touch contended blocks, kept between the gathering and the explaining.
 *
 * They are filed in partitions by block, so that a worker can take up one partition at a time.
 * Beyond a budget they go to a scratch file, which keeps memory flat however long the recording is.
 */
#ifndef COLLECTOR_SHARING_SAMPLE_STORE_H
#define COLLECTOR_SHARING_SAMPLE_STORE_H

#include "collector/types/types.h"
#include "common/util/array.h"

/* How a timer sample shows an access. Only a stall has a cost. */
enum inference {
    INFERRED_STALL,     /* it waited for it */
    INFERRED_COMPANION, /* the access runs near that one, and is to the same line */
    INFERRED_STORE,     /* any other store that runs near the sample */
};

struct kept_sample {
    uint64_t time_ns;
    uint64_t address;
    uint64_t physical_address;
    uint64_t period;
    union {
        uint64_t data_src;
        struct memory_operand inferred; /* in an inferred block */
    };
    uint64_t ip;
    union {
        uint32_t weight;
        uint8_t inference; /* in an inferred block */
    };
    uint32_t block;   /* its index in the collection's list */
    uint32_t context; /* its thread and CPU; see gather.h */
    uint32_t chunk;   /* settles ties in time by file order */
};

_Static_assert(sizeof(struct kept_sample) == 64, "a kept sample is one cache line");

enum {
    SAMPLE_PAGE_SAMPLES = 256
};

struct sample_page {
    struct kept_sample samples[SAMPLE_PAGE_SAMPLES];
    uint32_t blocks[SAMPLE_PAGE_SAMPLES];
};

struct sample_store;

MUST_CHECK bool sample_store_new(size_t writer_count, size_t partition_count,
                                 struct sample_store **store, struct error *error);
void sample_store_free(struct sample_store *store); /* accepts NULL */

/* Each writer is one thread at a time. */
MUST_CHECK bool sample_store_add(struct sample_store *store, size_t writer,
                                 const struct kept_sample *sample, struct error *error);

/* Pointers to samples, and the memory of those that had to be read back. Starts zeroed. */
struct sample_partition {
    ARRAY_OF(const struct kept_sample *) samples;
    ARRAY_OF(uint32_t) blocks; /* of each again, for a pass that need not fetch most samples */
    ARRAY_OF(struct sample_page) loaded;
};

/*
 * Once all are added, and from any thread: replaces the contents of `partition` with the samples of
 * partition `number`. Those of one chunk are in the order in which they were added.
 */
MUST_CHECK bool sample_store_load(const struct sample_store *store, size_t number,
                                  struct sample_partition *partition, struct error *error);
void sample_partition_release(struct sample_partition *partition);

#endif
