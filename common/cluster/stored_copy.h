/*
 * A shard's copy of a recording, as a listing gives it, and the rule that picks one copy where
 * several shards have the recording: after a drain, or a second upload once a shard was added.
 */
#ifndef COMMON_CLUSTER_STORED_COPY_H
#define COMMON_CLUSTER_STORED_COPY_H

#include "common/cluster/upload_info.h"
#include "common/cluster/wire.h"

struct stored_copy {
    struct fingerprint id;
    struct fingerprint digest;
    uint64_t serial; /* names this copy within its shard, and is never used again */
    uint64_t arrived_ns;
    bool replaces;  /* it was sent with --replace */
    uint32_t shard; /* not on the wire: the shard's place in the client's config */
};

typedef ARRAY_OF(struct stored_copy) stored_copy_list;

/* Puts the copies in a listing of that format. What it then points to is in `arena`. */
MUST_CHECK bool stored_copies_pack(const stored_copy_list *list, uint32_t format,
                                   struct arena *arena, Wire__Listing *listing,
                                   struct error *error);

/* Appends the copies of a listing of any format to the list. */
MUST_CHECK bool stored_copies_unpack(const Wire__Listing *listing, uint32_t shard,
                                     stored_copy_list *list, struct error *error);

/*
 * Below zero if `a` is the copy that counts. That is the one which a single shard would have kept:
 * the last that came with --replace, or else the first.
 */
int stored_copy_precedence(const struct stored_copy *a, const struct stored_copy *b);

/* Sorts by id, and each recording's copies by precedence. */
void stored_copies_sort(stored_copy_list *list);

#endif
