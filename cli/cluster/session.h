/* What every command that talks to a cluster begins with. */
#ifndef CLI_CLUSTER_SESSION_H
#define CLI_CLUSTER_SESSION_H

#include "cli/options.h"
#include "common/cluster/survey.h"

/* As config_load, with a warning if the file is not private. `path` is --cluster's, or NULL. */
MUST_CHECK bool cluster_config_load(const char *path, struct cluster_config *config,
                                    struct error *error);

/* Starts zeroed. */
struct session_options {
    const char *cluster;
    uint64_t timeout_ns;
};

/* --cluster and --timeout */
struct option_group session_option_group(struct session_options *options);

/* Starts zeroed, and must not move once it is open. */
struct cluster_session {
    struct cluster_config config;
    struct client *client;
    struct survey survey;
};

MUST_CHECK bool cluster_session_open(const struct session_options *options,
                                     struct cluster_session *session, struct error *error);
void cluster_session_close(struct cluster_session *session);
#define AUTO_SESSION CLEANUP(cluster_session_close)

/* Accepts "3" and "shard-3". The shard is borrowed from the config. */
MUST_CHECK bool session_parse_shard(const struct cluster_config *config, const char *text,
                                    const struct shard_address **shard, struct error *error);

#endif
