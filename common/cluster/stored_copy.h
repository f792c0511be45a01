/*
 * A shard's copy of a recording, as a listing gives it, and the rule that picks one copy where
 * several shards have the recording: after a drain, or a second upload once a shard was added.
 */
#ifndef COMMON_CLUSTER_STORED_COPY_H
#define COMMON_CLUSTER_STORED_COPY_H

#include "common/cluster/upload_info.h"

struct stored_copy {
    struct fingerprint id;
    struct fingerprint digest;
    uint64_t serial; /* names this copy within its shard, and is never used again */
    uint64_t arrived_ns;
    bool replaces;  /* it was sent with --replace */
    uint32_t shard; /* not on the wire: the shard's place in the client's config */
};

typedef ARRAY_OF(struct stored_copy) stored_copy_list;

/* The first five fields in little-endian order, then one byte. */
void stored_copy_pack(const struct stored_copy *copy, struct buffer *out);

/* Appends a listing's entries to the list. */
MUST_CHECK bool stored_copies_unpack(const void *bytes, size_t size, uint32_t shard,
                                     stored_copy_list *list, struct error *error);

/*
 * Below zero if `a` is the copy that counts. That is the one which a single shard would have kept:
 * the last that came with --replace, or else the first.
 */
int stored_copy_precedence(const struct stored_copy *a, const struct stored_copy *b);

/* Sorts by id, and each recording's copies by precedence. */
void stored_copies_sort(stored_copy_list *list);

#endif
