#include <stddef.h>

#include "cli/cluster/subcommands.h"

static const struct command *const subcommands[] = {
    &cluster_init_command,         &cluster_status_command,
    &cluster_add_key_command,      &cluster_revoke_key_command,
    &cluster_add_shard_command,    &cluster_drain_command,
    &cluster_remove_shard_command, &cluster_forget_command,
    &cluster_backup_command,       &cluster_restore_command,
    &cluster_check_command,        &cluster_accept_loss_command,
    &cluster_expire_command,       NULL,
};

const struct command cluster_command = {
    .name = "cluster",
    .summary = "set up and look after a cluster of shards",
    .usage = "COMMAND [OPTION]...",
    .description = "Sets up and looks after the shards that store a fleet's profiles.",
    .examples = "hitmap cluster init conf tcp://shard0:7470 tcp://shard1:7470\n"
                "hitmap cluster status --cluster conf/reporter.conf",
    .subcommands = subcommands,
};
