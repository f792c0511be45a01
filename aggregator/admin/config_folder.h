/*
 * The folder of a cluster's configs: shard-N.conf for each shard, and NAME.conf for each key.
 *
 * Changes rewrite only the lines concerned, so comments and settings added by hand stay. Each file
 * is private and is replaced whole, and none is replaced until all have been written.
 */
#ifndef AGGREGATOR_ADMIN_CONFIG_FOLDER_H
#define AGGREGATOR_ADMIN_CONFIG_FOLDER_H

#include "common/cluster/config.h"

/* Refuses a folder that has configs already. */
MUST_CHECK bool config_folder_create(const char *folder, const string_list *endpoints,
                                     struct error *error);

/* Gives the new shard a number that no shard has had. */
MUST_CHECK bool config_folder_add_shard(const char *folder, const char *endpoint, uint32_t *number,
                                        struct error *error);

/* Its own config is kept, as shard-N.conf.removed. */
MUST_CHECK bool config_folder_remove_shard(const char *folder, uint32_t number,
                                           struct error *error);

/* Writes NAME.conf with a new key pair, and lets that in at every shard. */
MUST_CHECK bool config_folder_add_key(const char *folder, const char *name, enum role role,
                                      struct error *error);

/* NAME.conf itself is left where it is, and is of no further use. */
MUST_CHECK bool config_folder_revoke_key(const char *folder, const char *name, struct error *error);

/* The path of a config there whose key the shards take as an admin's. */
MUST_CHECK bool config_folder_find_admin(const char *folder, struct buffer *path,
                                         struct error *error);

#endif
