/* The subcommands of `hitmap cluster`. */
#ifndef CLI_CLUSTER_SUBCOMMANDS_H
#define CLI_CLUSTER_SUBCOMMANDS_H

#include "cli/command.h"

/* setup.c: these rewrite the configs in a folder */
extern const struct command cluster_init_command;
extern const struct command cluster_add_shard_command;
extern const struct command cluster_remove_shard_command;
extern const struct command cluster_add_key_command;
extern const struct command cluster_revoke_key_command;

/* status.c, forget.c and drain.c: these call the shards */
extern const struct command cluster_status_command;
extern const struct command cluster_forget_command;
extern const struct command cluster_drain_command;

/* consent.c: these give an admin's word that data may go */
extern const struct command cluster_accept_loss_command;
extern const struct command cluster_expire_command;

/* maintenance.c: these work on one shard's store */
extern const struct command cluster_backup_command;
extern const struct command cluster_restore_command;
extern const struct command cluster_check_command;

#endif
