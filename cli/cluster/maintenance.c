/* The subcommands that work on one shard's store, on that shard's machine. */
#include <inttypes.h>
#include <stdio.h>

#include "aggregator/store/backup.h"
#include "aggregator/store/check.h"
#include "cli/cluster/session.h"
#include "cli/cluster/subcommands.h"
#include "common/util/text.h"

struct maintenance_options {
    const char *folder;
    const char *output;
    bool rebuild;
};

#define FIELD(name) offsetof(struct maintenance_options, name)

static const struct option_spec backup_specs[] = {
    {0, "data", "DIR", OPTION_TEXT, FIELD(folder), "the shard's folder"},
    {'o', "output", "FILE", OPTION_TEXT, FIELD(output), "where to write the backup"},
    {0},
};

static const struct option_spec restore_specs[] = {
    {0, "data", "DIR", OPTION_TEXT, FIELD(folder), "a new or empty folder for the shard"},
    {0},
};

static const struct option_spec check_specs[] = {
    {0, "data", "DIR", OPTION_TEXT, FIELD(folder), "the shard's folder"},
    {0, "rebuild", NULL, OPTION_FLAG, FIELD(rebuild), "rebuild every roll-up, right or wrong"},
    {0},
};

static int refuse_usage(const struct command *command)
{
    command_warn("usage: hitmap %s %s", command->name, command->usage);
    return EXIT_USAGE;
}

static int run_backup(int argc, char **argv)
{
    struct maintenance_options options = {0};
    struct option_group group = {"Options", backup_specs, &options};
    uint64_t recordings;
    struct error error;
    int status;

    if (!options_parse(&cluster_backup_command, &group, 1, argc, argv, NULL, &status)) {
        return status;
    }
    if (!options.folder || !options.output) {
        return refuse_usage(&cluster_backup_command);
    }
    if (!store_backup(options.folder, options.output, &recordings, &error)) {
        return command_fail(&error);
    }
    (void)printf("Backed up %" PRIu64 " recording%s.\n", recordings, text_plural(recordings));
    return EXIT_DONE;
}

static int run_restore(int argc, char **argv)
{
    struct maintenance_options options = {0};
    struct option_group group = {"Options", restore_specs, &options};
    AUTO_ARRAY string_list arguments = {0};
    uint64_t recordings;
    struct error error;
    int status;

    if (!options_parse(&cluster_restore_command, &group, 1, argc, argv, &arguments, &status)) {
        return status;
    }
    if (!options.folder || arguments.count != 1) {
        return refuse_usage(&cluster_restore_command);
    }
    if (!store_restore(arguments.items[0], options.folder, &recordings, &error)) {
        return command_fail(&error);
    }
    (void)printf("Restored %" PRIu64 " recording%s.\n", recordings, text_plural(recordings));
    return EXIT_DONE;
}

static int report_check(const struct check_result *result)
{
    size_t damaged = result->damage.lines.count;

    for (size_t i = 0; i < damaged; i++) {
        command_warn("damaged: %s", result->damage.lines.items[i]);
    }
    (void)printf("Recordings: %" PRIu64 " checked, %zu damaged.\n",
                 result->recordings - result->too_new, damaged);
    if (result->too_new > 0) {
        (void)printf("Not checked: %" PRIu64
                     ", which a newer hitmap wrote. Upgrade to read them.\n",
                     result->too_new);
    }
    (void)printf("Roll-ups: %" PRIu64 " checked, %" PRIu64 " wrong, %" PRIu64 " rebuilt.\n",
                 result->rollups, result->wrong_rollups, result->sealed_rollups);
    if (damaged > 0) {
        (void)printf("Send the damaged ones again with --replace, or forget them.\n");
    }
    return damaged > 0 || result->too_new > 0 ? EXIT_PARTIAL : EXIT_DONE;
}

static int run_check(int argc, char **argv)
{
    struct maintenance_options options = {0};
    struct option_group group = {"Options", check_specs, &options};
    AUTO_STORE struct store store = {0};
    struct check_result result = {0};
    struct error error;
    int status;

    if (!options_parse(&cluster_check_command, &group, 1, argc, argv, NULL, &status)) {
        return status;
    }
    if (!options.folder) {
        return refuse_usage(&cluster_check_command);
    }
    bool checked = store_open(&store, options.folder, STORE_EXISTING, NULL, &error) &&
                   store_check(&store, options.rebuild, &result, &error);
    status = checked ? report_check(&result) : command_fail(&error);
    gaps_release(&result.damage);
    return status;
}

const struct command cluster_backup_command = {
    .name = "cluster backup",
    .summary = "copy a shard's store while it runs",
    .usage = "--data DIR -o FILE",
    .description = "Writes one consistent, checked copy of a shard's store. The shard may go on\n"
                   "working. Run it as the user that runs the shard.",
    .examples = "hitmap cluster backup --data /var/lib/hitmap -o /backup/shard-0.db",
    .run = run_backup,
};

const struct command cluster_restore_command = {
    .name = "cluster restore",
    .summary = "make a shard's store from a backup",
    .usage = "FILE --data DIR",
    .description = "Makes a store from a backup, in a folder that has none.",
    .examples = "hitmap cluster restore /backup/shard-0.db --data /var/lib/hitmap",
    .run = run_restore,
};

const struct command cluster_check_command = {
    .name = "cluster check",
    .summary = "verify a shard's store, and rebuild its roll-ups",
    .usage = "--data DIR [--rebuild]",
    .description = "Verifies the database and every recording, compares each roll-up with its\n"
                   "recordings, and rebuilds those that are wrong. The shard may go on working.\n"
                   "The exit status is 3 if a recording is damaged, or too new to check.",
    .examples = "hitmap cluster check --data /var/lib/hitmap",
    .run = run_check,
};
