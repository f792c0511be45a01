#include "aggregator/admin/drain.h"

#include <inttypes.h>
#include <stdio.h>

#include "cli/cluster/session.h"
#include "cli/cluster/subcommands.h"
#include "common/util/text.h"

struct drain_options {
    struct session_options session;
    bool undo;
};

static const struct option_spec specs[] = {
    {0, "undo", NULL, OPTION_FLAG, offsetof(struct drain_options, undo),
     "let the shard take recordings again"},
    {0},
};

static bool drain(const struct drain_options *options, const char *which,
                  struct drain_result *result, struct error *error)
{
    AUTO_SESSION struct cluster_session session = {0};
    const struct shard_address *shard;

    if (!cluster_session_open(&options->session, &session, error) ||
        !session_parse_shard(&session.config, which, &shard, error)) {
        return false;
    }
    if (!options->undo && session.config.shards.count == 1) {
        return failure(error, "shard %u is the only one: add another first", shard->number);
    }
    if (!drain_set(session.client, shard, !options->undo, error)) {
        return false;
    }
    if (options->undo) {
        (void)printf("Shard %u takes recordings again.\n", shard->number);
        return true;
    }
    if (!drain_copy(session.client, shard, result, error)) {
        return failure_within(
            error, "shard %u is draining, but the copying stopped; run this again", shard->number);
    }
    (void)printf("Shard %u is draining. Copied %" PRIu64 " recording%s to the other shards.\n",
                 shard->number, result->copied, text_plural(result->copied));
    if (result->left_behind.lines.count == 0) {
        (void)printf("They have all it holds: 'hitmap cluster remove-shard' can take it out.\n");
    }
    return true;
}

static int run(int argc, char **argv)
{
    struct drain_options options = {0};
    struct option_group groups[] = {session_option_group(&options.session),
                                    {"Options", specs, &options}};
    AUTO_ARRAY string_list arguments = {0};
    struct drain_result result = {0};
    struct error error;
    int status;

    if (!options_parse(&cluster_drain_command, groups, LENGTH_OF(groups), argc, argv, &arguments,
                       &status)) {
        return status;
    }
    if (arguments.count != 1) {
        command_warn("hitmap cluster drain takes the number of one shard");
        return EXIT_USAGE;
    }
    bool drained = drain(&options, arguments.items[0], &result, &error);
    for (size_t i = 0; i < result.left_behind.lines.count; i++) {
        command_warn("%s", result.left_behind.lines.items[i]);
        status = EXIT_PARTIAL;
    }
    gaps_release(&result.left_behind);
    return drained ? status : command_fail(&error);
}

const struct command cluster_drain_command = {
    .name = "cluster drain",
    .summary = "copy a shard's recordings to the others, so that it can go",
    .usage = "SHARD --cluster admin.conf [OPTION]...",
    .description = "Makes a shard turn new recordings away, and copies those it has to the other\n"
                   "shards. Reports stay exact throughout, and it is safe to run again.",
    .examples = "hitmap cluster drain 1 --cluster conf/admin.conf",
    .run = run,
};
