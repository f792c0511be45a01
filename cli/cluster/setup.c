/* The subcommands that write a cluster's folder of configs. */
#include <inttypes.h>
#include <stdio.h>

#include "aggregator/admin/config_folder.h"
#include "aggregator/admin/drain.h"
#include "cli/cluster/session.h"
#include "cli/cluster/subcommands.h"

struct setup {
    string_list arguments; /* the folder first */
    const char *role;
    uint64_t timeout_ns;
    bool force;
    bool quiet;
};

#define QUIET_SPEC                                                                      \
    {                                                                                   \
        'q', "quiet", NULL, OPTION_FLAG, offsetof(struct setup, quiet), "print nothing" \
    }

static const struct option_spec plain_specs[] = {QUIET_SPEC, {0}};

static const struct option_spec key_specs[] = {
    {0, "role", "ROLE", OPTION_TEXT, offsetof(struct setup, role),
     "collector (writes), reporter (reads) or admin"},
    QUIET_SPEC,
    {0},
};

static const struct option_spec removal_specs[] = {
    {0, "force", NULL, OPTION_FLAG, offsetof(struct setup, force),
     "do not check that the others have its recordings"},
    {0, "timeout", "SECONDS", OPTION_DURATION, offsetof(struct setup, timeout_ns),
     "how long a shard may stay silent (20)"},
    QUIET_SPEC,
    {0},
};

typedef bool setup_action(const struct setup *setup, struct buffer *report, struct error *error);

/* All take the folder and one more argument; init takes any number more. */
static int run_setup(const struct command *command, const struct option_spec *specs,
                     setup_action *act, int argc, char **argv)
{
    CLEANUP(buffer_release) struct buffer report = {0};
    struct setup setup = {0};
    struct option_group group = {"Options", specs, &setup};
    struct error error;
    int status;

    if (options_parse(command, &group, 1, argc, argv, &setup.arguments, &status)) {
        size_t count = setup.arguments.count;

        if (count < 2 || (count > 2 && command != &cluster_init_command)) {
            command_warn("usage: hitmap %s %s", command->name, command->usage);
            status = EXIT_USAGE;
        } else if (!act(&setup, &report, &error)) {
            status = command_fail(&error);
        } else if (!setup.quiet) {
            (void)fputs(buffer_text(&report), stdout);
        }
    }
    free(setup.arguments.items);
    return status;
}

static bool init(const struct setup *setup, struct buffer *report, struct error *error)
{
    const char *folder = setup->arguments.items[0];
    string_list endpoints = {setup->arguments.items + 1, setup->arguments.count - 1, 0};

    buffer_printf(report, "Wrote the configs in %s. Each holds a secret key. Start the shards:\n",
                  folder);
    for (size_t i = 0; i < endpoints.count; i++) {
        buffer_printf(report, "  hitmap aggregate --cluster %s/shard-%zu.conf --data data-%zu\n",
                      folder, i, i);
    }
    buffer_append_text(report, "Hosts send with collector.conf, reports read with reporter.conf,\n"
                               "and admin.conf can also forget and drain.\n");
    return config_folder_create(folder, &endpoints, error);
}

static bool add_shard(const struct setup *setup, struct buffer *report, struct error *error)
{
    const char *folder = setup->arguments.items[0];
    uint32_t number;

    if (!config_folder_add_shard(folder, setup->arguments.items[1], &number, error)) {
        return false;
    }
    buffer_printf(report,
                  "Added shard %u to every config in %s. Start it:\n"
                  "  hitmap aggregate --cluster %s/shard-%u.conf --data data-%u\n"
                  "Then hand out the configs: to shards and reporters first, collectors last.\n",
                  number, folder, folder, number, number);
    return true;
}

static bool remove_shard(const struct setup *setup, struct buffer *report, struct error *error)
{
    const char *folder = setup->arguments.items[0];
    CLEANUP(buffer_release) struct buffer admin = {0};
    AUTO_SESSION struct cluster_session session = {0};
    const struct shard_address *shard;

    if (!config_folder_find_admin(folder, &admin, error) ||
        !cluster_session_open(&(struct session_options){buffer_text(&admin), setup->timeout_ns},
                              &session, error) ||
        !session_parse_shard(&session.config, setup->arguments.items[1], &shard, error)) {
        return false;
    }
    if (session.config.shards.count == 1) {
        return failure(error, "shard %u is the only one", shard->number);
    }
    if (!setup->force && !drain_verify(session.client, shard, error)) {
        return failure_within(error, "shard %u stays; drain it, or give up its data with --force",
                              shard->number);
    }
    buffer_printf(report,
                  "Removed shard %u from every config in %s. Hand them out, and then stop it.\n",
                  shard->number, folder);
    return config_folder_remove_shard(folder, shard->number, error);
}

static bool add_key(const struct setup *setup, struct buffer *report, struct error *error)
{
    const char *folder = setup->arguments.items[0];
    const char *name = setup->arguments.items[1];
    enum role role = setup->role ? role_parse(setup->role) : ROLE_NONE;

    if (role == ROLE_NONE) {
        return failure_usage(error, "--role must be collector, reporter or admin");
    }
    buffer_printf(report, "Wrote %s/%s.conf. It works once the shards have their new configs.\n",
                  folder, name);
    return config_folder_add_key(folder, name, role, error);
}

static bool revoke_key(const struct setup *setup, struct buffer *report, struct error *error)
{
    buffer_printf(report, "Revoked %s. It stops working once the shards have their new configs.\n",
                  setup->arguments.items[1]);
    return config_folder_revoke_key(setup->arguments.items[0], setup->arguments.items[1], error);
}

static int run_init(int argc, char **argv)
{
    return run_setup(&cluster_init_command, plain_specs, init, argc, argv);
}

static int run_add_shard(int argc, char **argv)
{
    return run_setup(&cluster_add_shard_command, plain_specs, add_shard, argc, argv);
}

static int run_remove_shard(int argc, char **argv)
{
    return run_setup(&cluster_remove_shard_command, removal_specs, remove_shard, argc, argv);
}

static int run_add_key(int argc, char **argv)
{
    return run_setup(&cluster_add_key_command, key_specs, add_key, argc, argv);
}

static int run_revoke_key(int argc, char **argv)
{
    return run_setup(&cluster_revoke_key_command, plain_specs, revoke_key, argc, argv);
}

const struct command cluster_init_command = {
    .name = "cluster init",
    .summary = "write the configs and keys of a new cluster",
    .usage = "DIR ENDPOINT...",
    .description = "Writes DIR/shard-N.conf for each ENDPOINT, from 0, and collector.conf,\n"
                   "reporter.conf and admin.conf. An ENDPOINT is tcp://HOST:PORT or ipc://PATH.",
    .examples = "hitmap cluster init conf tcp://shard0:7470 tcp://shard1:7470",
    .run = run_init,
};

const struct command cluster_add_shard_command = {
    .name = "cluster add-shard",
    .summary = "add a shard to the configs",
    .usage = "DIR ENDPOINT",
    .description = "Adds a shard to every config in DIR, and writes its own. No data moves: the\n"
                   "new shard takes its share of the hosts' later recordings.",
    .examples = "hitmap cluster add-shard conf tcp://shard2:7470",
    .run = run_add_shard,
};

const struct command cluster_remove_shard_command = {
    .name = "cluster remove-shard",
    .summary = "take a drained shard out of the configs",
    .usage = "DIR SHARD [OPTION]...",
    .description = "Takes a shard out of every config in DIR, after checking that it is draining\n"
                   "and that the other shards have all its recordings.",
    .examples = "hitmap cluster remove-shard conf 1",
    .run = run_remove_shard,
};

const struct command cluster_add_key_command = {
    .name = "cluster add-key",
    .summary = "make a new client key",
    .usage = "DIR NAME --role ROLE",
    .description = "Writes DIR/NAME.conf with a new key, and adds the key to each shard's config.\n"
                   "A running shard follows changes to its config.",
    .examples = "hitmap cluster add-key conf rack-12 --role collector",
    .run = run_add_key,
};

const struct command cluster_revoke_key_command = {
    .name = "cluster revoke-key",
    .summary = "stop accepting a client key",
    .usage = "DIR NAME",
    .description =
        "Removes a key from each shard's config in DIR. A running shard follows changes\n"
        "to its config, and refuses the key on open connections too.",
    .examples = "hitmap cluster revoke-key conf rack-12",
    .run = run_revoke_key,
};
