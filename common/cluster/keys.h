/* CURVE keys, and what each may do. */
#ifndef COMMON_CLUSTER_KEYS_H
#define COMMON_CLUSTER_KEYS_H

#include <stdint.h>

#include "common/util/error.h"

enum {
    KEY_BYTES = 32,
    KEY_CHARACTERS = 40
};

/* In ZeroMQ's Z85 text. Empty if there is none. */
struct key {
    char text[KEY_CHARACTERS + 1];
};

struct key_pair {
    struct key public_key;
    struct key secret_key;
};

enum role {
    ROLE_NONE,      /* a stranger, or a revoked key */
    ROLE_SHARD,     /* the shard's own key, for probes: it may only ping */
    ROLE_COLLECTOR, /* writes */
    ROLE_REPORTER,  /* reads */
    ROLE_ADMIN,     /* reads, writes, forgets and drains */
};

MUST_CHECK bool key_parse(const char *text, struct key *key, struct error *error);
struct key key_from_bytes(const uint8_t bytes[KEY_BYTES]);

MUST_CHECK bool key_pair_generate(struct key_pair *pair, struct error *error);
MUST_CHECK bool key_derive_public(const struct key *secret_key, struct key *public_key,
                                  struct error *error);

const char *role_name(enum role role);

/* One of the three roles that can be granted, or ROLE_NONE. */
enum role role_parse(const char *name);

#endif
