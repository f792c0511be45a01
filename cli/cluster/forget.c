#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "cli/cluster/session.h"
#include "cli/cluster/subcommands.h"
#include "common/util/text.h"

enum {
    SHORTEST_ID_DIGITS = 8,
    ID_DIGITS = 32
};

struct forget_options {
    struct session_options session;
    struct selection selection;
    string_list ids;
    bool dry_run;
};

#define FIELD(name) offsetof(struct forget_options, name)

static const struct option_spec specs[] = {
    {0, "host", "GLOB", OPTION_PATTERNS, FIELD(selection.hosts), "recordings of these hosts"},
    {0, "recording", "ID", OPTION_LIST, FIELD(ids),
     "the recording whose id begins with these 8 or more digits"},
    {0, "label", "K=V", OPTION_LIST, FIELD(selection.labels), "recordings with this label"},
    {0, "since", "TIME", OPTION_TIME, FIELD(selection.since_ns), "recordings from this time on"},
    {0, "until", "TIME", OPTION_TIME, FIELD(selection.until_ns), "recordings before this time"},
    {'n', "dry-run", NULL, OPTION_FLAG, FIELD(dry_run), "only count them"},
    {0},
};

static void forget_options_release(struct forget_options *options)
{
    free(options->selection.hosts.items);
    free(options->selection.labels.items);
    free(options->ids.items);
}

static bool validate(const struct forget_options *options, struct error *error)
{
    for (size_t i = 0; i < options->ids.count; i++) {
        const char *id = options->ids.items[i];
        size_t digits = strspn(id, "0123456789abcdef");

        if (id[digits] || digits < SHORTEST_ID_DIGITS || digits > ID_DIGITS) {
            return failure_usage(error, "--recording takes %d to %d hex digits, not '%s'",
                                 SHORTEST_ID_DIGITS, ID_DIGITS, id);
        }
    }
    if (options->ids.count == 0 && selection_is_everything(&options->selection)) {
        return failure_usage(error, "say what to forget: --host, --recording, --label, --since or "
                                    "--until");
    }
    return selection_validate(&options->selection, error);
}

static int report(const struct survey *survey, bool dry_run)
{
    const char *verb = dry_run ? "would forget" : "forgot";
    uint64_t total = 0;
    bool is_partial = survey_down_count(survey) > 0;

    for (size_t i = 0; i < survey->count; i++) {
        const struct survey_member *member = &survey->members[i];
        const Wire__Forgotten *forgotten = member->reply.message;

        if (!forgotten) {
            command_warn("%s; it may still have some, so run this again", member->error.message);
        } else if (forgotten->recordings > 0) {
            total += forgotten->recordings;
            (void)printf("Shard %u %s %" PRIu64 " recording%s of %" PRIu64 " host%s.\n",
                         member->shard->number, verb, forgotten->recordings,
                         text_plural(forgotten->recordings), forgotten->hosts,
                         text_plural(forgotten->hosts));
        }
        if (forgotten && forgotten->unfinished) {
            command_warn("shard %u: %s; run this again until it exits with 0",
                         member->shard->number, forgotten->unfinished);
            is_partial = true;
        }
    }
    if (total == 0) {
        (void)printf("No recording matches.\n");
    }
    return is_partial ? EXIT_PARTIAL : EXIT_DONE;
}

static int run(int argc, char **argv)
{
    CLEANUP(forget_options_release) struct forget_options options = {0};
    struct option_group groups[] = {session_option_group(&options.session),
                                    {"What to forget (all must match)", specs, &options}};
    AUTO_SESSION struct cluster_session session = {0};
    struct error error;
    int status;

    if (!options_parse(&cluster_forget_command, groups, LENGTH_OF(groups), argc, argv, NULL,
                       &status)) {
        return status;
    }
    Wire__Selection selection = wire_from_selection(&options.selection);
    Wire__Forget request = WIRE__FORGET__INIT;
    request.selection = &selection;
    request.ids = (char **)options.ids.items;
    request.n_ids = options.ids.count;
    request.dry_run = options.dry_run;

    struct call call = {OPERATION_FORGET, &request.base, &wire__forgotten__descriptor, 0};
    if (!validate(&options, &error) || !cluster_session_open(&options.session, &session, &error) ||
        !survey_ask(&session.survey, &call, &error) ||
        !survey_require_any(&session.survey, &error)) {
        return command_fail(&error);
    }
    return report(&session.survey, options.dry_run);
}

const struct command cluster_forget_command = {
    .name = "cluster forget",
    .deletes = true,
    .summary = "delete the recordings of a bad host, or one recording",
    .usage = "--cluster admin.conf (--host GLOB | --recording ID) [OPTION]...",
    .description = "Deletes recordings from every shard and its archive, for good. It needs an\n"
                   "admin key.\n"
                   "'hitmap cluster status --host GLOB' lists a host's recordings and their ids.",
    .examples = "hitmap cluster forget --cluster conf/admin.conf --host web-17 --dry-run\n"
                "hitmap cluster forget --cluster conf/admin.conf --recording 3fa81c09",
    .run = run,
};
