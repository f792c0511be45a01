/* A cluster's config file: the shards, one key pair, and for a shard the keys that it lets in. */
#ifndef COMMON_CLUSTER_CONFIG_H
#define COMMON_CLUSTER_CONFIG_H

#include "common/cluster/endpoint.h"
#include "common/cluster/keys.h"
#include "common/cluster/settings.h"

#define EXPOSED_CONFIG_WARNING "%s holds a secret key and is open to every user: chmod 600 it"

struct shard_address {
    uint32_t number; /* its identity: hosts follow it, wherever the endpoint moves */
    struct endpoint endpoint;
    struct key public_key;
};

struct grant {
    struct key key;
    enum role role;
    const char *name;
};

/* Starts zeroed, and owns its strings. */
struct cluster_config {
    const char *path;
    bool exposed;        /* every user of the machine may read or write the file */
    uint64_t generation; /* grows whenever a shard is added or removed */
    ARRAY_OF(struct shard_address) shards; /* by number; at least one */
    struct key_pair own;                   /* the client's, or the shard's */
    /* The rest is set in a shard's config only. */
    const struct shard_address *self; /* one of `shards` */
    struct endpoint listen;
    ARRAY_OF(struct grant) grants; /* by key */
    struct settings settings;
};

/* Errors name the file and the line. After a failure the config is empty. */
MUST_CHECK bool config_load(const char *path, struct cluster_config *config, struct error *error);
MUST_CHECK bool config_parse(const char *path, const void *text, size_t size,
                             struct cluster_config *config, struct error *error);
void config_release(struct cluster_config *config);

/* Both are borrowed from the config, and NULL if there is none. */
const struct shard_address *config_shard(const struct cluster_config *config, uint64_t number);
const struct grant *config_grant(const struct cluster_config *config, const struct key *key);

static inline size_t config_index_of(const struct cluster_config *config,
                                     const struct shard_address *shard)
{
    return (size_t)(shard - config->shards.items);
}

/* Letters, digits, '-', '_' and '.', so that it is safe in a config and as a file's name. */
bool config_is_key_name(const char *name);

#endif
