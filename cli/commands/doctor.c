#include "cli/cluster/session.h"
#include "cli/output.h"
#include "cli/sources.h"
#include "collector/doctor/checkup.h"

extern const struct command doctor_command;

struct doctor_options {
    const char *perf;
    const char *spool;
    struct session_options session;
    struct reading_options reading;
    struct output_options output;
};

static const struct option_spec specs[] = {
    {0, "perf", "PROGRAM", OPTION_TEXT, offsetof(struct doctor_options, perf),
     "default: $HITMAP_PERF, or perf on the PATH"},
    {0, "spool", "DIR", OPTION_TEXT, offsetof(struct doctor_options, spool),
     "check that the agent has room there"},
    {0},
};

static const struct {
    const char *word;
    enum exit_status status;
} states[] = {
    [CHECK_OK] = {"ok", EXIT_DONE},
    [CHECK_NOTE] = {"note", EXIT_DONE},
    [CHECK_PARTIAL] = {"wrong", EXIT_PARTIAL},
    [CHECK_FAILED] = {"failed", EXIT_FAILED},
};

static const struct table_column columns[] = {
    {.key = "check"}, {.key = "state"}, {.key = "finding"}, {.key = "remedy"}};

static void add_checks(struct document *document, const struct checkup *checkup)
{
    struct section *facts =
        document_add_facts(document, &document->root, STYLE(.only = FOR_PEOPLE));
    struct table *table = document_add_table(
        document, &document->root, STYLE(.key = "checks", .only = FOR_PROGRAMS), SHAPE(columns, 0));

    for (size_t i = 0; i < checkup->checks.count; i++) {
        const struct check *check = &checkup->checks.items[i];
        const char *state = states[check->state].word;

        document_add_fact(document, facts, document_printf(document, "%-6s %s", state, check->name),
                          NULL, value_text(check->finding));
        if (check->remedy) {
            document_add_fact(document, facts, "", NULL,
                              DOCUMENT_TEXT(document, "Mend: %s", check->remedy));
        }
        document_add_row(
            document, table,
            (struct value[]){value_text(check->name), value_text(state), value_text(check->finding),
                             check->remedy ? value_text(check->remedy) : value_unknown()});
    }
}

static bool check_host(const struct doctor_options *options, struct checkup *checkup,
                       struct error *error)
{
    AUTO_SESSION struct cluster_session session = {0};
    struct symbol_cache *cache;

    if (!symbol_cache_new(&options->reading.symbols, &cache, error)) {
        return false;
    }
    checkup_recording(checkup, options->perf);
    checkup_symbols(checkup, cache);
    symbol_cache_free(cache);
    if (options->spool) {
        checkup_spool(checkup, options->spool);
    }
    if (options->session.cluster) {
        if (cluster_session_open(&options->session, &session, error)) {
            checkup_cluster(checkup, &session.survey);
        } else {
            checkup_add(checkup, "key", CHECK_FAILED, "%s", error->message);
        }
    }
    return !checkup->failed || failure_memory(error);
}

static int examine(const struct doctor_options *options)
{
    CLEANUP(checkup_release) struct checkup checkup = {0};
    AUTO_DOCUMENT struct document document = {.title = "hitmap doctor"};
    struct error error;

    if (!output_validate(&options->output, NULL, &error) ||
        !check_host(options, &checkup, &error)) {
        return command_fail(&error);
    }
    add_checks(&document, &checkup);
    return output_document(&options->output, &document, &error)
               ? (int)states[checkup_worst(&checkup)].status
               : command_fail(&error);
}

static int run(int argc, char **argv)
{
    struct doctor_options options = {0};
    const struct option_group groups[] = {{"Options", specs, &options},
                                          session_option_group(&options.session),
                                          source_reading_option_group(&options.reading),
                                          output_option_group(&options.output)};
    int status;

    if (options_parse(&doctor_command, groups, LENGTH_OF(groups), argc, argv, NULL, &status)) {
        status = examine(&options);
    }
    source_reading_options_release(&options.reading);
    return status;
}

const struct command doctor_command = {
    .name = "doctor",
    .summary = "check what this host can record, and how to mend the rest",
    .usage = "[--cluster FILE] [OPTION]...",
    .description =
        "Makes trial recordings, looks for the symbols of the busiest programs, and with "
        "--cluster\n"
        "checks the key, each shard and the clock. Run it as the user who will record. The exit\n"
        "status is 0 if all works, though symbols may be missing; 3 if a part does not; and 1 if\n"
        "nothing can be recorded or no shard answers.",
    .examples = "hitmap doctor\n"
                "hitmap doctor --cluster /etc/hitmap/collector.conf --spool /var/lib/hitmap/spool",
    .run = run,
};
