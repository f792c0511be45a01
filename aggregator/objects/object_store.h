/*
 * Named, whole files in a folder or an S3 bucket: where a shard keeps its archive.
 *
 * Names hold only letters, digits, '-' and '.'. Every call blocks, and may be repeated after a
 * failure. No error quotes a credential.
 */
#ifndef AGGREGATOR_OBJECTS_OBJECT_STORE_H
#define AGGREGATOR_OBJECTS_OBJECT_STORE_H

#include <stdatomic.h>

#include "common/util/buffer.h"

enum {
    OBJECT_NAME_LIMIT_BYTES = 127,
    OBJECT_TRANSFERS_AT_ONCE = 16
};

enum object_action {
    OBJECT_PUT, /* once it is done, the object is durable; it is never seen in part */
    OBJECT_GET,
    OBJECT_DELETE, /* of an absent object too */
};

/* Starts zeroed. */
struct object_transfer {
    enum object_action action;
    char name[OBJECT_NAME_LIMIT_BYTES + 1];
    struct buffer bytes; /* to put, or that were got; the caller releases them */
    bool is_absent;      /* a get found no such object */
};

/* The name is untrusted, and borrowed for the length of the visit. */
typedef bool object_visitor(void *context, const char *name, struct error *error);

/* folder_store.c and s3_store.c each begin their own struct with this. */
struct object_store {
    /*
     * Makes sure that it is there and reads credentials again. Call it first, and after failures.
     */
    bool (*prepare)(struct object_store *store, bool may_create, struct error *error);
    /* Visits every object, or fails. */
    bool (*list)(struct object_store *store, object_visitor *visit, void *context,
                 struct error *error);
    /* Calls that run at once have different slots, below OBJECT_TRANSFERS_AT_ONCE. */
    bool (*transfer)(struct object_store *store, size_t slot, struct object_transfer *transfer,
                     struct error *error);
    void (*destroy)(struct object_store *store);
    struct buffer address; /* the location with its subfolder, for messages */
};

/*
 * Opens `subfolder` of a location that is a folder or s3://BUCKET/PREFIX, and does not reach for it
 * yet. Requests fail once the borrowed `give_up_ns`, a monotonic time, has passed.
 */
MUST_CHECK bool object_store_open(const char *location, const char *subfolder,
                                  const atomic_uint_fast64_t *give_up_ns,
                                  struct object_store **store, struct error *error);
void object_store_close(struct object_store *store); /* accepts NULL */

/* Carries out the transfers side by side. After a failure, any of them may have been done. */
MUST_CHECK bool object_store_run(struct object_store *store, struct object_transfer *transfers,
                                 size_t count, struct error *error);

void object_transfer_release(struct object_transfer *transfer);
#define AUTO_TRANSFER CLEANUP(object_transfer_release)

/* Starts zeroed. */
struct object_batch {
    struct object_transfer transfers[OBJECT_TRANSFERS_AT_ONCE];
};

void object_batch_release(struct object_batch *batch);
#define AUTO_BATCH CLEANUP(object_batch_release)

#endif
