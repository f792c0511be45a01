#include "cli/cluster/session.h"
#include "cli/cluster/subcommands.h"
#include "cli/output.h"
#include "common/cluster/query.h"
#include "common/util/timestamp.h"
#include "reporter/cluster/status_view.h"

struct status_options {
    struct session_options session;
    struct output_options output;
    struct selection selection;
    uint64_t quiet_after_ns;
    bool lists_all_hosts;
    bool quiet;
};

#define FIELD(name) offsetof(struct status_options, name)

static const struct option_spec specs[] = {
    {0, "quiet-after", "DURATION", OPTION_DURATION, FIELD(quiet_after_ns),
     "a host with no recording this recent has gone quiet (26h)"},
    {0, "hosts", NULL, OPTION_FLAG, FIELD(lists_all_hosts), "list the healthy hosts too"},
    {0, "host", "GLOB", OPTION_PATTERNS, FIELD(selection.hosts),
     "list these hosts' recordings, with their ids"},
    {'q', "quiet", NULL, OPTION_FLAG, FIELD(quiet), "print only what is wrong"},
    {0},
};

/* Leaves room for a daily job that runs late. */
#define DEFAULT_QUIET_AFTER_NS (26 * (NS_PER_DAY / 24))

/* Its gaps are those of the survey over again. */
static bool list_recordings(const struct status_options *options,
                            const struct cluster_config *config, struct profile **recordings,
                            struct error *error)
{
    CLEANUP(gaps_release) struct gaps gaps = {0};
    struct query query = {.selection = &options->selection,
                          .timeout_ns = options->session.timeout_ns};

    return options->selection.hosts.count == 0 ||
           query_list_recordings(config, &query, recordings, &gaps, error);
}

static int show_status(const struct status_options *options)
{
    AUTO_SESSION struct cluster_session session = {0};
    CLEANUP(cluster_status_release) struct cluster_status status = {0};
    AUTO_PROFILE struct profile *recordings = NULL;
    AUTO_DOCUMENT struct document document = {0};
    uint64_t now_ns = timestamp_now();
    struct error error;

    if (!output_validate(&options->output, NULL, &error) ||
        !cluster_session_open(&options->session, &session, &error) ||
        !cluster_status_gather(&session.survey, session.config.self, &status, &error) ||
        !list_recordings(options, &session.config, &recordings, &error)) {
        return command_fail(&error);
    }
    const struct status_view_options view = {
        .recordings = recordings,
        .quiet_before_ns = now_ns - min_u64(options->quiet_after_ns, now_ns),
        .lists_all_hosts = options->lists_all_hosts,
    };
    status_view_add(&document, &status, &view);
    for (size_t i = 0; i < status.gaps.lines.count; i++) {
        command_warn("%s", status.gaps.lines.items[i]);
    }
    bool is_shown = !options->quiet || options->output.format_name || options->output.path;
    if (is_shown && !output_document(&options->output, &document, &error)) {
        return command_fail(&error);
    }
    if (status.gaps.lines.count == 0) {
        return EXIT_DONE;
    }
    return session.config.self || !survey_require_any(&session.survey, &error) ? EXIT_FAILED
                                                                               : EXIT_PARTIAL;
}

static int run(int argc, char **argv)
{
    struct status_options options = {.quiet_after_ns = DEFAULT_QUIET_AFTER_NS};
    struct option_group groups[] = {session_option_group(&options.session),
                                    {"Options", specs, &options},
                                    output_option_group(&options.output)};
    int status;

    if (options_parse(&cluster_status_command, groups, LENGTH_OF(groups), argc, argv, NULL,
                      &status)) {
        status = show_status(&options);
    }
    free(options.selection.hosts.items);
    return status;
}

const struct command cluster_status_command = {
    .name = "cluster status",
    .summary = "show each shard's health, size and hosts",
    .usage = "--cluster FILE [OPTION]...",
    .description =
        "Shows each shard, and the hosts that have gone quiet, cannot sample, or are on\n"
        "a shard that is down. The exit status is 0 if every shard answers, 3 if some\n"
        "do or one lacks recordings, and 1 if none does. With a shard's own config it\n"
        "probes that shard alone.",
    .examples = "hitmap cluster status --cluster conf/reporter.conf\n"
                "hitmap cluster status --cluster conf/reporter.conf --host 'web-1*'",
    .run = run,
};
