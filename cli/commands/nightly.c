#include "cli/findings/gate.h"
#include "cli/findings/night_sources.h"
#include "cli/output.h"
#include "common/profile/codec.h"
#include "common/util/file.h"
#include "common/util/timestamp.h"
#include "reporter/metrics/view.h"
#include "reporter/nightly/summary.h"
#include "reporter/nightly/view.h"
#include "reporter/page/appendix.h"
#include "reporter/render/html.h"
#include "reporter/render/render.h"

enum {
    DEFAULT_KEPT_NIGHTS = 90
};

/* In the order in which a repeated night replaces them. */
enum night_file_index {
    FILE_PROFILE,
    FILE_JSON,
    FILE_TEXT,
    FILE_PAGE,
    FILE_SUMMARY,
    FILE_COUNT,
};

struct nightly {
    struct source_options sources;
    struct gate gate;
    struct metrics_options metrics;
    const char *out;
    uint64_t day_ns;
    uint64_t kept_nights;
    struct timestamp_text day;
    struct loaded_sources loaded;
    struct findings findings;
    struct metrics_results metrics_results;
    struct archive archive;
    struct night night;
    struct night_file files[FILE_COUNT];
};

static const struct option_spec nightly_specs[] = {
    {0, "out", "DIR", OPTION_TEXT, offsetof(struct nightly, out), "the folder of nightly reports"},
    {0, "day", "DAY", OPTION_TIME, offsetof(struct nightly, day_ns),
     "the day to report on, in UTC (default: yesterday for a\n"
     "cluster, else the recordings' own)"},
    {0, "keep-nights", "N", OPTION_NUMBER, offsetof(struct nightly, kept_nights),
     "remove all but the newest N nights (default 90; 0 keeps all)"},
    {0, "event-dir", "DIR", OPTION_TEXT, offsetof(struct nightly, metrics.event_dir),
     "also show the metrics of the night's perf stat counts"},
    {'M', "metrics", "LIST", OPTION_LIST, offsetof(struct nightly, metrics.lists),
     "which ones; this and the next two are as in metrics report"},
    {0, "cpu-model", "MODEL", OPTION_TEXT, offsetof(struct nightly, metrics.cpu_model),
     "for counts that do not name their model"},
    {0, "constant", "NAME=N", OPTION_LIST, offsetof(struct nightly, metrics.constants),
     "for counts that do not state it"},
    {0},
};

extern const struct command nightly_command;

/* Counts that cannot be evaluated are no reason to lose the night's findings. */
static bool evaluate_metrics(struct nightly *nightly, struct error *error)
{
    struct loaded_sources *loaded = &nightly->loaded;

    if (!nightly->metrics.event_dir ||
        metrics_evaluate(loaded->profile, &nightly->metrics, &loaded->gaps,
                         &nightly->metrics_results, error)) {
        return true;
    }
    const struct error cause = *error;
    nightly->metrics.event_dir = NULL;
    return cause.kind == ERROR_FAILED &&
           gaps_add(&loaded->gaps, error, "no metrics: %s", cause.message);
}

static bool gather(struct nightly *nightly, struct error *error)
{
    if (!nightly->out || !*nightly->out) {
        return failure_usage(error, "nightly needs --out DIR");
    }
    if (nightly->metrics.lists.count && !nightly->metrics.event_dir) {
        return failure_usage(error, "-M needs --event-dir");
    }
    if (!change_gate_prepare(&nightly->gate, error) ||
        !night_sources_load(&nightly->sources, &nightly->day_ns, &nightly->loaded, error) ||
        !gate_build_findings(&nightly->gate, nightly->loaded.profile, &nightly->findings, error) ||
        !gate_require_evidence(&nightly->gate, &nightly->findings, &nightly->loaded.gaps, error) ||
        !evaluate_metrics(nightly, error)) {
        return false;
    }
    nightly->day = timestamp_format_day(nightly->day_ns);
    nightly->night = (struct night){
        .day = nightly->day.text,
        .findings = &nightly->findings,
        .gaps = &nightly->loaded.gaps,
        .suppressions = &nightly->gate.suppressions,
        .diff_options = nightly->gate.diff,
    };
    if (!archive_open(nightly->out, &nightly->archive, error) ||
        !night_may_replace(&nightly->night, &nightly->archive, error) ||
        !night_look_back(&nightly->night, &nightly->archive, error)) {
        return false;
    }
    if (!nightly->sources.reading.quiet) {
        gate_warn_of_unused_rules(&nightly->gate);
    }
    return true;
}

static bool render_night(const struct nightly *nightly, enum format format, struct buffer *out,
                         struct error *error)
{
    AUTO_DOCUMENT struct document document = {0};

    nightly_add_view(&document, &nightly->night, format);
    if (nightly->metrics.event_dir) {
        struct section *group = document_add_group(&document, &document.root,
                                                   STYLE(.title = "Metrics", .anchor = "metrics"));

        metrics_add_view(&document, group, &nightly->metrics_results, false);
    }
    if (format == FORMAT_HTML &&
        !appendix_add(&document, &document.root, &nightly->findings, error)) {
        return false;
    }
    if (!document_check(&document, error)) {
        return false;
    }
    if (format == FORMAT_HTML) {
        render_html(&document, out);
    } else if (format == FORMAT_JSON) {
        render_json(&document, out);
    } else {
        render_text(&document, (struct text_options){0}, out);
    }
    return buffer_check(out, error);
}

static bool write_index(struct archive *archive, struct error *error)
{
    AUTO_DOCUMENT struct document document = {0};
    CLEANUP(buffer_release) struct buffer page = {0};
    const char *path = archive_path(archive, NULL, ARCHIVE_INDEX_FILE);

    summary_add_index(&document, archive);
    if (!path || document.failed) {
        return failure_memory(error);
    }
    render_html(&document, &page);
    return buffer_check(&page, error) && file_replace(path, page.bytes, page.size, 0666, error);
}

static bool publish(struct nightly *nightly, struct error *error)
{
    struct night_file *files = nightly->files;
    struct archive *archive = &nightly->archive;
    const char *day = nightly->day.text;

    summary_write(&nightly->night, &files[FILE_SUMMARY].contents);
    return profile_encode(nightly->loaded.profile, COMPRESS_WELL, &files[FILE_PROFILE].contents,
                          error) &&
           render_night(nightly, FORMAT_JSON, &files[FILE_JSON].contents, error) &&
           render_night(nightly, FORMAT_TEXT, &files[FILE_TEXT].contents, error) &&
           render_night(nightly, FORMAT_HTML, &files[FILE_PAGE].contents, error) &&
           archive_publish(archive, day, files, FILE_COUNT, error) &&
           (!nightly->kept_nights || archive_prune(archive, nightly->kept_nights, day, error)) &&
           write_index(archive, error) &&
           output_bytes(&(struct output_options){0}, &files[FILE_SUMMARY].contents, error);
}

static void release(struct nightly *nightly)
{
    for (size_t i = 0; i < FILE_COUNT; i++) {
        buffer_release(&nightly->files[i].contents);
    }
    night_release(&nightly->night);
    metrics_results_release(&nightly->metrics_results);
    free(nightly->metrics.lists.items);
    free(nightly->metrics.constants.items);
    archive_close(&nightly->archive);
    findings_release(&nightly->findings);
    loaded_sources_release(&nightly->loaded);
    gate_release(&nightly->gate);
    source_options_release(&nightly->sources);
}

static int run_nightly(int argc, char **argv)
{
    struct nightly nightly = {
        .kept_nights = DEFAULT_KEPT_NIGHTS,
        .files =
            {
                [FILE_PROFILE] = {.name = NIGHT_PROFILE_FILE},
                [FILE_JSON] = {.name = NIGHT_JSON_FILE},
                [FILE_TEXT] = {.name = NIGHT_TEXT_FILE},
                [FILE_PAGE] = {.name = NIGHT_PAGE_FILE},
                [FILE_SUMMARY] = {.name = NIGHT_SUMMARY_FILE},
            },
    };
    const struct option_group groups[] = {
        {"The night", nightly_specs, &nightly},
        change_gate_option_group(&nightly.gate),
        source_option_group(&nightly.sources),
        reading_option_group(&nightly.sources.reading),
    };
    struct error error;
    int status;

    if (options_parse(&nightly_command, groups, LENGTH_OF(groups), argc, argv,
                      &nightly.sources.paths, &status)) {
        if (!gather(&nightly, &error) || !publish(&nightly, &error)) {
            status = command_fail(&error);
        } else if (gate_matches_changes(&nightly.gate, &nightly.night.changes,
                                        nightly.sources.reading.quiet)) {
            status = EXIT_MATCHED;
        } else {
            status = loaded_sources_status(&nightly.loaded);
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
