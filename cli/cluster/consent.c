/* The subcommands by which an admin agrees that data is gone, or may go. */
#include <inttypes.h>
#include <stdio.h>

#include "cli/cluster/session.h"
#include "cli/cluster/subcommands.h"
#include "common/cluster/status.h"
#include "common/util/text.h"

/* The shard has told its status. */
typedef int consent_action(const struct cluster_status *status, const struct survey_member *member);

static int run_for_shard(const struct command *command, consent_action *act, int argc, char **argv)
{
    struct session_options options = {0};
    struct option_group group = session_option_group(&options);
    AUTO_ARRAY string_list arguments = {0};
    AUTO_SESSION struct cluster_session session = {0};
    CLEANUP(cluster_status_release) struct cluster_status status = {0};
    const struct shard_address *shard;
    struct error error;
    int exit_status;

    if (!options_parse(command, &group, 1, argc, argv, &arguments, &exit_status)) {
        return exit_status;
    }
    if (arguments.count != 1) {
        command_warn("hitmap %s takes the number of one shard", command->name);
        return EXIT_USAGE;
    }
    if (!cluster_session_open(&options, &session, &error) ||
        !session_parse_shard(&session.config, arguments.items[0], &shard, &error) ||
        !cluster_status_gather(&session.survey, NULL, &status, &error)) {
        return command_fail(&error);
    }
    const struct survey_member *member =
        &session.survey.members[config_index_of(&session.config, shard)];
    if (member->down) {
        return command_fail(&member->error);
    }
    const Wire__Status *told = member->reply.message;
    if (!told || !told->history) {
        command_warn("shard %u %s", shard->number,
                     told ? "is too old for this: upgrade it" : "needs an admin key for this");
        return EXIT_FAILED;
    }
    if (told->refilling) {
        command_warn("shard %u has yet to refill from its archive", shard->number);
        return EXIT_FAILED;
    }
    return act(&status, member);
}

static int accept_loss(const struct cluster_status *status, const struct survey_member *member)
{
    uint32_t number = member->shard->number;
    CLEANUP(buffer_release) struct buffer names = {0};
    AUTO_ARRAY run_list runs = {0};
    struct error error;

    if (!losses_list_runs(&status->losses, number, &runs, &error) ||
        (runs.count > 0 && !losses_settle(status->survey->client, member->shard, &runs, &error))) {
        return command_fail(&error);
    }
    if (runs.count > 0) {
        missing_hosts_name(&status->losses.hosts, number, &names);
        command_warn("shard %u: %s", number, buffer_text(&names));
        (void)printf("Accepted the loss on shard %u. Reports no longer mention it.\n", number);
    } else {
        (void)printf("The cluster knows of no loss on shard %u.\n", number);
    }
    if (survey_down_count(status->survey) + survey_down_count(&status->losses.witnesses) > 0) {
        command_warn("a shard that did not answer may know of more, so run this again");
        return EXIT_PARTIAL;
    }
    return EXIT_DONE;
}

static int allow_expiry(const struct cluster_status *status, const struct survey_member *member)
{
    const struct call call = {OPERATION_ALLOW_EXPIRY, NULL, &wire__forgotten__descriptor, 0};
    AUTO_REPLY struct reply reply = {0};
    struct error error;

    if (client_ask(status->survey->client, member->shard, &call, &reply, &error) != OUTCOME_DONE) {
        return command_fail(&error);
    }
    uint64_t deleted = ((const Wire__Forgotten *)reply.message)->recordings;
    (void)printf("Shard %u expired %" PRIu64 " recording%s.\n", member->shard->number, deleted,
                 text_plural(deleted));
    return EXIT_DONE;
}

static int run_accept_loss(int argc, char **argv)
{
    return run_for_shard(&cluster_accept_loss_command, accept_loss, argc, argv);
}

static int run_expire(int argc, char **argv)
{
    return run_for_shard(&cluster_expire_command, allow_expiry, argc, argv);
}

const struct command cluster_accept_loss_command = {
    .name = "cluster accept-loss",
    .summary = "stop reporting what a shard has lost",
    .usage = "SHARD --cluster admin.conf [OPTION]...",
    .description =
        "Once a shard's store has been emptied or rolled back, reports name the missing\n"
        "hosts and exit with 3. This ends that. Restore what you can first.",
    .examples = "hitmap cluster accept-loss 1 --cluster conf/admin.conf",
    .run = run_accept_loss,
};

const struct command cluster_expire_command = {
    .name = "cluster expire",
    .summary = "let an unusually large expiry go on",
    .usage = "SHARD --cluster admin.conf [OPTION]...",
    .description =
        "A shard waits if --retain would suddenly delete over a tenth of its recordings,\n"
        "and 'hitmap cluster status' says how many. This deletes them, for good.",
    .examples = "hitmap cluster expire 0 --cluster conf/admin.conf",
    .run = run_expire,
};
