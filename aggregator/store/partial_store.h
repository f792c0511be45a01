/* A database that is being written beside its place, where it appears whole or not at all. */
#ifndef AGGREGATOR_STORE_PARTIAL_STORE_H
#define AGGREGATOR_STORE_PARTIAL_STORE_H

#include "common/util/basics.h"
#include "common/util/buffer.h"

/* Starts zeroed. */
struct partial_store {
    struct buffer path; /* of an empty file for the caller to fill */
    int descriptor;     /* holds a lock that says that its writer is alive */
    bool is_open;
};

/* Removes what writers that were killed left beside `destination`. */
void partial_store_remove_abandoned(const char *destination);

/* Does that too. Release it in either case. */
MUST_CHECK bool partial_store_begin(struct partial_store *partial, const char *destination,
                                    struct error *error);

/* Syncs it and renames it. Every connection to it must be closed. */
MUST_CHECK bool partial_store_commit(struct partial_store *partial, const char *destination,
                                     struct error *error);

/* Removes it, unless it was committed. */
void partial_store_release(struct partial_store *partial);
#define AUTO_PARTIAL_STORE CLEANUP(partial_store_release)

#endif
