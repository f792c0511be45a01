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
    struct findings findings;
    struct night night;
};

#define FIELD(name) offsetof(struct nightly, name)

static const struct option_spec nightly_specs[] = {
    {0, "out", "DIR", OPTION_NIGHTS, FIELD(publishing.folder), "the folder of nightly reports"},
    {0, "day", "DAY", OPTION_TIME, FIELD(day_ns),
     "the day to report on, in UTC (default: yesterday for a\n"
     "cluster, else the recordings' own)"},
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
    const struct publish_options *publishing = &nightly->publishing;

    if (!publishing->folder) {
        return failure_usage(error, "nightly needs --out DIR");
    }
    if (publishing->metrics.lists.count && !publishing->metrics.event_dir) {
        return failure_usage(error, "-M needs --event-dir");
    }
    return gate_options_prepare(&nightly->judging, error) &&
           sources_load_day(&nightly->sources, &nightly->day_ns, &nightly->loaded, error) &&
           gate_build_findings(&nightly->judging.gate, nightly->loaded.profile, &nightly->findings,
                               &nightly->loaded.gaps, error);
}

static bool report(struct nightly *nightly, struct error *error)
{
    CLEANUP(buffer_release) struct buffer summary = {0};

    nightly->day = timestamp_format_day(nightly->day_ns);
    nightly->night = (struct night){
        .day = nightly->day.text,
        .findings = &nightly->findings,
        .gaps = &nightly->loaded.gaps,
        .suppressions = &nightly->judging.gate.suppressions,
        .diff_options = nightly->judging.diff,
    };
    if (!publish_night(&nightly->night, &nightly->publishing, &summary, error)) {
        return false;
    }
    if (!nightly->sources.reading.quiet) {
        gate_options_warn_of_unused_rules(&nightly->judging);
    }
    return output_bytes(&(struct output_options){0}, &summary, error);
}

static void release(struct nightly *nightly)
{
    night_release(&nightly->night);
    free(nightly->publishing.metrics.lists.items);
    free(nightly->publishing.metrics.constants.items);
    findings_release(&nightly->findings);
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
        if (!gather(&nightly, &error) || !report(&nightly, &error)) {
            status = command_fail(&error);
        } else {
            status = gate_options_exit_status(
                gate_match_changes(&nightly.judging.gate, &nightly.night.changes),
                &nightly.loaded.gaps, nightly.sources.reading.quiet);
        }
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
        "hitmap nightly --cluster reporter.conf --out /srv/hitmap --day 2026-01-31\n"
        "hitmap nightly recordings/ --out reports --suppressions accepted.txt --fail-on new,worse",
    .run = run_nightly,
};
