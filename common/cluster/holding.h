/*
 * A shard's copy of a recording, as a listing gives it, and the rule that picks one copy where
 * several shards have the recording: after a drain, or a second upload once a shard was added.
 */
#ifndef COMMON_CLUSTER_HOLDING_H
#define COMMON_CLUSTER_HOLDING_H

#include "common/cluster/identity.h"

struct holding {
    struct fingerprint id;
    struct fingerprint digest;
    uint64_t serial; /* names this copy within its shard, and is never used again */
    uint64_t arrived_ns;
    bool replaces;  /* it was sent with --replace */
    uint32_t shard; /* not on the wire: the shard's place in the client's config */
};

typedef ARRAY_OF(struct holding) holding_list;

/* The first five fields in little-endian order, then one byte. */
void holding_pack(const struct holding *holding, struct buffer *out);

/* Appends a listing's entries to the list. */
MUST_CHECK bool holdings_unpack(const void *bytes, size_t size, uint32_t shard, holding_list *list,
                                struct error *error);

/*
 * Below zero if `a` is the copy that counts. That is the one which a single shard would have kept:
 * the last that came with --replace, or else the first.
 */
int holding_precedence(const struct holding *a, const struct holding *b);

/* Sorts by id, and each recording's copies by precedence. */
void holdings_sort(holding_list *list);

#endif
