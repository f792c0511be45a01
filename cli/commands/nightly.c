#include <string.h>

#include "cli/findings/gate_options.h"
#include "cli/output.h"
#include "cli/sources.h"
#include "common/util/timestamp.h"
#include "reporter/nightly/publish.h"

enum {
    DEFAULT_KEPT_NIGHTS = 90
};

struct nightly {
    struct source_options sources;
    struct gate_options judging;
    struct publish_options publishing;
    uint64_t day_ns;
    struct timestamp_text day;
    struct loaded_sources loaded;
    const char *split_by;
    struct profile_file file;
    struct publish_outcome outcome;
    struct night night;
};

#define FIELD(name) offsetof(struct nightly, name)

static const struct option_spec nightly_specs[] = {
    {0, "out", "DIR", OPTION_NIGHTS, FIELD(publishing.folder), "the folder of nightly reports"},
    {0, "day", "DAY", OPTION_TIME, FIELD(day_ns),
     "the day to report on, in UTC (default: yesterday for a\n"
     "cluster, else the recordings' own)"},
    {0, "split-by", "service", OPTION_TEXT, FIELD(split_by),
     "also write each service's nights, in DIR/services/NAME"},
    {0, "keep-nights", "N", OPTION_NUMBER, FIELD(publishing.kept_nights),
     "remove all but the newest N nights (default 90; 0 keeps all)"},
    {0, "overwrite", NULL, OPTION_FLAG, FIELD(publishing.overwrite),
     "replace the day's night even if it is fuller than this one"},
    {0, "event-dir", "DIR", OPTION_TEXT, FIELD(publishing.metrics.event_dir),
     "also show the metrics of the night's perf stat counts"},
    {'M', "metrics", "LIST", OPTION_LIST, FIELD(publishing.metrics.lists),
     "which ones; this and the next two are as in metrics report"},
    {0, "cpu-model", "MODEL", OPTION_TEXT, FIELD(publishing.metrics.cpu_model),
     "for counts that do not name their model"},
    {0, "constant", "NAME=N", OPTION_LIST, FIELD(publishing.metrics.constants),
     "for counts that do not state it"},
    {0},
};

extern const struct command nightly_command;

static bool gather(struct nightly *nightly, struct error *error)
{
    struct publish_options *publishing = &nightly->publishing;
    struct loaded_sources *loaded = &nightly->loaded;

    if (!publishing->folder) {
        return failure_usage(error, "nightly needs --out DIR");
    }
    if (publishing->metrics.lists.count && !publishing->metrics.event_dir) {
        return failure_usage(error, "-M needs --event-dir");
    }
    if (nightly->split_by && strcmp(nightly->split_by, "service") != 0) {
        return failure_usage(error, "--split-by takes 'service', not '%.100s'", nightly->split_by);
    }
    publishing->splits_by_service = nightly->split_by != NULL;
    return gate_options_prepare(&nightly->judging, error) &&
           sources_load_day(&nightly->sources, &nightly->day_ns, loaded, error) &&
           (!loaded->parts ||
            parts_complete(loaded->parts, loaded->profile, &nightly->file, error));
}

static bool report(struct nightly *nightly, struct error *error)
{
    nightly->file.thread_count = reading_thread_count(&nightly->sources.reading);
    nightly->day = timestamp_format_day(nightly->day_ns);
    nightly->night = (struct night){
        .day = nightly->day.text,
        .profile = nightly->loaded.profile,
        .file = nightly->loaded.parts ? &nightly->file : NULL,
        .gate = &nightly->judging.gate,
        .gaps = &nightly->loaded.gaps,
        .diff_options = nightly->judging.diff,
        .thread_count = nightly->file.thread_count,
    };
    if (!publish_night(&nightly->night, &nightly->publishing, &nightly->outcome, error)) {
        return false;
    }
    if (!nightly->sources.reading.quiet) {
        gate_options_warn_of_unused_rules(&nightly->judging, nightly->night.findings);
    }
    return output_bytes(&(struct output_options){0}, &nightly->outcome.summary, error);
}

static int exit_status(const struct nightly *nightly)
{
    const string_list *of_services = &nightly->outcome.service_matches.lines;
    bool quiet = nightly->sources.reading.quiet;
    int status = gate_options_exit_status(
        gate_match_changes(&nightly->judging.gate, &nightly->night.changes), &nightly->loaded.gaps,
        quiet);

    for (size_t i = 0; !quiet && i < of_services->count; i++) {
        command_warn("%s", of_services->items[i]);
    }
    return of_services->count ? EXIT_MATCHED : status;
}

static void release(struct nightly *nightly)
{
    night_release(&nightly->night);
    free(nightly->publishing.metrics.lists.items);
    free(nightly->publishing.metrics.constants.items);
    publish_outcome_release(&nightly->outcome);
    loaded_sources_release(&nightly->loaded);
    gate_options_release(&nightly->judging);
    source_options_release(&nightly->sources);
}

static int run_nightly(int argc, char **argv)
{
    struct nightly nightly = {.publishing.kept_nights = DEFAULT_KEPT_NIGHTS};
    const struct option_group groups[] = {
        {"The night", nightly_specs, &nightly},
        gate_options_for_changes(&nightly.judging),
        source_option_group(&nightly.sources),
        source_reading_option_group(&nightly.sources.reading),
    };
    struct error error;
    int status;

    if (options_parse(&nightly_command, groups, LENGTH_OF(groups), argc, argv,
                      &nightly.sources.paths, &status)) {
        status = gather(&nightly, &error) && report(&nightly, &error) ? exit_status(&nightly)
                                                                      : command_fail(&error);
    }
    release(&nightly);
    return status;
}

const struct command nightly_command = {
    .name = "nightly",
    .summary = "write a day's report, with its changes and trends, into a folder",
    .usage = "[OPTION]... (SOURCE... | --cluster FILE) --out DIR",
    .description =
        "Writes DIR/YYYY-MM-DD/ with the day's findings as HTML, JSON and text, its merged "
        "profile\n"
        "and a short summary, and brings DIR/index.html up to date. The report leads with the\n"
        "changes since the night before. The summary also goes to standard output. It is safe to\n"
        "run twice, or to kill.",
    .examples =
        "hitmap nightly --cluster reporter.conf --out /srv/hitmap\n"
        "hitmap nightly --cluster reporter.conf --out /srv/hitmap --split-by service\n"
        "hitmap nightly recordings/ --out reports --suppressions accepted.txt --fail-on new,worse",
    .run = run_nightly,
};
