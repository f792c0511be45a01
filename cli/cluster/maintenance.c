/* The subcommands that work on one shard's store, on that shard's machine. */
#include <inttypes.h>
#include <stdio.h>

#include "aggregator/admin/merge_backup.h"
#include "aggregator/store/backup.h"
#include "aggregator/store/check.h"
#include "cli/cluster/service.h"
#include "cli/cluster/session.h"
#include "cli/cluster/subcommands.h"
#include "common/util/stop_signals.h"
#include "common/util/text.h"

struct maintenance_options {
    const char *folder;
    const char *output;
    const char *shard;
    struct session_options session;
    bool rebuild;
    bool force;
};

#define FIELD(name) offsetof(struct maintenance_options, name)

static const struct option_spec backup_specs[] = {
    {0, "data", "DIR", OPTION_TEXT, FIELD(folder), "the shard's folder"},
    {'o', "output", "FILE", OPTION_OUTPUT, FIELD(output), "where to write the backup"},
    {0, "force", NULL, OPTION_FLAG, FIELD(force),
     "replace a backup that has history which the store lacks"},
    {0},
};

static const struct option_spec restore_specs[] = {
    {0, "data", "DIR", OPTION_TEXT, FIELD(folder), "a new or empty folder for the shard"},
    {0, "shard", "N", OPTION_TEXT, FIELD(shard),
     "merge it into this running shard, with an admin key"},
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

static void print_warnings(const char *prefix, const struct gaps *gaps)
{
    for (size_t i = 0; i < gaps->lines.count; i++) {
        command_warn("%s%s", prefix, gaps->lines.items[i]);
    }
}

typedef bool store_copier(const struct backup_request *request, struct backup_result *result,
                          struct error *error);

static int copy_store(store_copier *copy, struct backup_request request, const char *verb)
{
    CLEANUP(backup_result_release) struct backup_result result = {0};
    AUTO_CLOSE int stop = -1;
    struct error error;

    service_ignore_write_signals();
    if (!stop_signals_catch(&stop, &error)) {
        return command_fail(&error);
    }
    request.stop_descriptor = stop;
    bool copied = copy(&request, &result, &error);
    print_warnings("", &result.notes);
    if (!copied) {
        return command_fail(&error);
    }
    uint64_t sound = result.contents.recordings - result.contents.damaged_serials.count;
    print_warnings("damaged: ", &result.contents.damage);
    (void)printf("%s %" PRIu64 " recording%s.\n", verb, sound, text_plural(sound));
    return sound < result.contents.recordings ? EXIT_PARTIAL : EXIT_DONE;
}

static int merge_into_shard(const char *path, const struct maintenance_options *options)
{
    AUTO_SESSION struct cluster_session session = {0};
    CLEANUP(merge_backup_result_release) struct merge_backup_result result = {0};
    const struct shard_address *shard;
    struct error error;

    if (!cluster_session_open(&options->session, &session, &error) ||
        !session_parse_shard(&session.config, options->shard, &shard, &error) ||
        !merge_backup(path, session.client, shard, &result, &error)) {
        return command_fail(&error);
    }
    print_warnings("", &result.left_out);
    (void)printf("Restored %" PRIu64 " recording%s; shard %u had %" PRIu64 " already.\n",
                 result.restored, text_plural(result.restored), shard->number, result.duplicates);
    return result.left_out.lines.count > 0 ? EXIT_PARTIAL : EXIT_DONE;
}

static int run_backup(int argc, char **argv)
{
    struct maintenance_options options = {0};
    struct option_group group = {"Options", backup_specs, &options};
    int status;

    if (!options_parse(&cluster_backup_command, &group, 1, argc, argv, NULL, &status)) {
        return status;
    }
    if (!options.folder || !options.output) {
        return refuse_usage(&cluster_backup_command);
    }
    return copy_store(store_backup,
                      (struct backup_request){
                          .folder = options.folder, .path = options.output, .force = options.force},
                      "Backed up");
}

static int run_restore(int argc, char **argv)
{
    struct maintenance_options options = {0};
    struct option_group groups[] = {{"Options", restore_specs, &options},
                                    session_option_group(&options.session)};
    AUTO_ARRAY string_list arguments = {0};
    int status;

    if (!options_parse(&cluster_restore_command, groups, LENGTH_OF(groups), argc, argv, &arguments,
                       &status)) {
        return status;
    }
    bool merges = options.shard || options.session.cluster;
    if (arguments.count != 1 || (merges ? options.folder || !options.shard : !options.folder)) {
        return refuse_usage(&cluster_restore_command);
    }
    if (merges) {
        return merge_into_shard(arguments.items[0], &options);
    }
    return copy_store(store_restore,
                      (struct backup_request){.folder = options.folder, .path = arguments.items[0]},
                      "Restored");
}

static int report_check(const struct check_result *result)
{
    size_t damaged = result->damage.lines.count;

    print_warnings("damaged: ", &result->damage);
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
        (void)printf(
            "Restore a backup into the shard, send the damaged ones again, or forget them.\n");
    }
    return damaged > 0 || result->too_new > 0 ? EXIT_PARTIAL : EXIT_DONE;
}

static int run_check(int argc, char **argv)
{
    struct maintenance_options options = {0};
    struct option_group group = {"Options", check_specs, &options};
    CLEANUP(buffer_release) struct buffer repair = {0};
    CLEANUP(check_result_release) struct check_result result = {0};
    struct error error;
    int status;

    if (!options_parse(&cluster_check_command, &group, 1, argc, argv, NULL, &status)) {
        return status;
    }
    if (!options.folder) {
        return refuse_usage(&cluster_check_command);
    }
    bool checked =
        store_check_and_repair(options.folder, options.rebuild, &repair, &result, &error);
    if (repair.size > 0) {
        command_warn("%s", buffer_text(&repair));
    }
    return checked ? report_check(&result) : command_fail(&error);
}

const struct command cluster_backup_command = {
    .name = "cluster backup",
    .summary = "copy a shard's store while it runs",
    .usage = "--data DIR -o FILE [--force]",
    .description = "Writes one consistent, checked copy of a shard's store. The shard may go on\n"
                   "working. Run it as the user that runs the shard. The exit status is 3 if a\n"
                   "recording is damaged.",
    .examples = "hitmap cluster backup --data /var/lib/hitmap/shard-0 -o /backup/shard-0.db",
    .run = run_backup,
};

const struct command cluster_restore_command = {
    .name = "cluster restore",
    .summary = "make a shard's store from a backup, or merge one into it",
    .usage = "FILE (--data DIR | --cluster admin.conf --shard N)",
    .description =
        "Makes a store from a backup, in a folder that has none. Or sends the backup's\n"
        "recordings to a running shard, which keeps what it has and mends what is damaged.",
    .examples = "hitmap cluster restore /backup/shard-0.db --data /var/lib/hitmap/shard-0\n"
                "hitmap cluster restore /backup/shard-0.db --cluster admin.conf --shard 0",
    .run = run_restore,
};

const struct command cluster_check_command = {
    .name = "cluster check",
    .summary = "verify a shard's store, and repair it",
    .usage = "--data DIR [--rebuild]",
    .description =
        "Verifies the database, and repairs it if it is damaged. Verifies every recording,\n"
        "and rebuilds the roll-ups that are wrong. The shard may go on working.\n"
        "The exit status is 3 if a recording is damaged, or too new to check.",
    .examples = "hitmap cluster check --data /var/lib/hitmap/shard-0",
    .run = run_check,
};
