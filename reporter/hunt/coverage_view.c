/* The opening of a hunt: what was recorded, and what could not be seen. */

#include "common/util/text.h"
#include "common/util/timestamp.h"
#include "reporter/coverage/kernel_time.h"
#include "reporter/coverage/view.h"
#include "reporter/hunt/view.h"
#include "reporter/hunt/wording.h"
#include "reporter/model/suggestion.h"

enum {
    ROWS_FOR_TEXT = 5,
    ROWS_FOR_PEOPLE = 200,
    REASONS_NAMED = 3,
    UNJUDGED_FUNCTIONS_LISTED = 20,
    NOTICEABLE_PARTS = 100,
};

static const char *describe_recordings(struct document *document, const struct coverage *coverage)
{
    CLEANUP(buffer_release) struct buffer text = {0};

    buffer_append_text(&text, text_grouped(coverage->recordings).text);
    if (coverage->recorded_ns) {
        buffer_printf(&text, ", %s in all",
                      timestamp_format_duration(coverage->recorded_ns, DURATION_PRECISE).text);
    }
    if (coverage->first_ns) {
        buffer_printf(&text, ", %s", timestamp_format(coverage->first_ns).text);
    }
    if (coverage->last_ns / NS_PER_SECOND != coverage->first_ns / NS_PER_SECOND) {
        buffer_printf(&text, " to %s", timestamp_format(coverage->last_ns).text);
    }
    return document_copy(document, &text);
}

static const char *describe_hosts(struct document *document, const struct coverage *coverage)
{
    const struct {
        size_t count;
        const char *words;
    } kinds[] = {
        {coverage->measured_hosts, "with hardware memory samples"},
        {coverage->inferred_hosts, "with the timer"},
        {coverage->blind_hosts, "with no usable memory samples"},
        {coverage->counts_only_hosts, "with perf stat counts only"},
    };
    CLEANUP(buffer_release) struct buffer text = {0};
    const char *separator = ": ";

    buffer_append_text(&text, text_grouped(coverage->hosts.count).text);

    size_t size_alone = text.size;
    for (size_t i = 0; i < LENGTH_OF(kinds); i++) {
        if (kinds[i].count && kinds[i].count == coverage->hosts.count && text.size == size_alone) {
            buffer_printf(&text, ", %s", kinds[i].words);
            separator = "; ";
        } else if (kinds[i].count) {
            buffer_printf(&text, "%s%s %s", separator, text_grouped(kinds[i].count).text,
                          kinds[i].words);
            separator = ", ";
        }
    }
    if (coverage->storeless_hosts) {
        buffer_printf(&text, "; %s sampled no stores, so no writers",
                      text_grouped(coverage->storeless_hosts).text);
    }
    return document_copy(document, &text);
}

static double unsymbolized_share(const struct coverage *coverage)
{
    return coverage->samples ? (double)coverage->unsymbolized_samples / (double)coverage->samples
                             : 0;
}

static const char *describe_samples(struct document *document, const struct coverage *coverage)
{
    return document_printf(
        document, "%s: %s usable, %s lost, %s with no symbol", text_grouped(coverage->samples).text,
        text_grouped(coverage->usable_samples).text, text_grouped(coverage->lost_samples).text,
        wording_percent(document, unsymbolized_share(coverage)));
}

static const char *describe_losses(struct document *document, const struct coverage *coverage)
{
    CLEANUP(buffer_release) struct buffer text = {0};

    for (size_t i = 0; i < min_u64(coverage->losses.count, REASONS_NAMED); i++) {
        const struct sample_loss *loss = &coverage->losses.items[i];

        buffer_printf(&text, "%s%s (%s)", i ? "; " : "", loss->reason,
                      text_grouped(loss->samples).text);
    }
    if (coverage->losses.count > REASONS_NAMED) {
        buffer_printf(
            &text, "; %s",
            wording_counted(document, coverage->losses.count - REASONS_NAMED, "rarer reason"));
    }
    return document_copy(document, &text);
}

static const char *describe_unjudged(struct document *document, const struct unjudged *unjudged)
{
    if (unjudged->unjudged_ns == 0) {
        return document_printf(document, "%s of the selection. %s",
                               wording_percent(document, unjudged->share), unjudged->main_remedy);
    }
    return document_printf(document, "%s of %s of CPU time (%s of the selection). %s",
                           timestamp_format_duration(unjudged->unjudged_ns, DURATION_PRECISE).text,
                           timestamp_format_duration(unjudged->cpu_time_ns, DURATION_PRECISE).text,
                           wording_percent(document, unjudged->share), unjudged->main_remedy);
}

static struct value seconds_of(const struct unjudged *unjudged, uint64_t time_ns)
{
    return unjudged->cpu_time_ns ? value_real(timestamp_seconds(time_ns), 3) : value_unknown();
}

static void add_unjudged(struct document *document, struct section *facts,
                         const struct unjudged *unjudged)
{
    if (unjudged->main_remedy) {
        document_add_fact(document, facts, "Not judged", NULL,
                          value_text(describe_unjudged(document, unjudged)));
    }
    document_add_key(document, facts, "cpu_seconds", seconds_of(unjudged, unjudged->cpu_time_ns));
    document_add_key(document, facts, "unjudged_cpu_seconds",
                     seconds_of(unjudged, unjudged->unjudged_ns));
    document_add_key(document, facts, "unjudged_share", value_real(unjudged->share, 4));
    document_add_key(document, facts, "serial_share", value_real(unjudged->serial_share, 4));
    document_add_key(document, facts, "remedy", value_text(unjudged->main_remedy));
}

static void add_kernel_time(struct document *document, struct section *facts,
                            const struct findings *findings)
{
    struct kernel_time kernel = kernel_time_measure(findings->profile);

    if (kernel.recordings) {
        const char *text =
            document_printf(document, "%s of CPU time in %s, which the timer does not judge",
                            timestamp_format_duration(kernel.time_ns, DURATION_PRECISE).text,
                            wording_counted(document, kernel.recordings, "recording"));

        document_add_fact(document, facts, "In the kernel", NULL, value_text(text));
    }
    document_add_key(document, facts, "kernel_cpu_seconds",
                     kernel.recordings ? value_real(timestamp_seconds(kernel.time_ns), 3)
                                       : value_unknown());
}

static void add_totals(struct document *document, struct section *group,
                       const struct findings *findings)
{
    const struct coverage *coverage = &findings->coverage;
    struct section *facts = document_add_facts(document, group, STYLE(.flags = SECTION_COMPACT));

    document_add_fact(document, facts, "Recordings", NULL,
                      value_text(describe_recordings(document, coverage)));
    document_add_fact(document, facts, "Hosts", NULL,
                      value_text(describe_hosts(document, coverage)));
    document_add_fact(document, facts, "Samples", NULL,
                      value_text(describe_samples(document, coverage)));
    if (coverage->losses.count) {
        document_add_fact(document, facts, "Not usable", NULL,
                          value_text(describe_losses(document, coverage)));
    }
    add_unjudged(document, facts, &coverage->unjudged);
    add_kernel_time(document, facts, findings);
    document_add_key(document, facts, "measured_hosts", value_count(coverage->measured_hosts));
    document_add_key(document, facts, "inferred_hosts", value_count(coverage->inferred_hosts));
    document_add_key(document, facts, "hosts_without_stores",
                     value_count(coverage->storeless_hosts));
    document_add_key(document, facts, "recorded_seconds",
                     value_real(timestamp_seconds(coverage->recorded_ns), 3));
    document_add_key(document, facts, "usable_samples", value_count(coverage->usable_samples));
    document_add_key(document, facts, "lost_samples", value_count(coverage->lost_samples));
    document_add_key(document, facts, "unsymbolized_share",
                     value_real(unsymbolized_share(coverage), 4));
    document_add_key(document, facts, "contended_loads",
                     coverage->measured_hosts ? value_count(findings->contended_loads)
                                              : value_unknown());
    document_add_key(document, facts, "stalls",
                     coverage->inferred_hosts ? value_count(findings->stalls) : value_unknown());
}

/* JSON always has the table, even empty, and holds all of its rows. */
static struct table *add_side_table(struct document *document, struct section *group,
                                    const char *title, const char *key, size_t row_count,
                                    struct table_shape shape)
{
    if (row_count > ROWS_FOR_TEXT) {
        title = document_printf(document, "%s (%s in all)", title, text_grouped(row_count).text);
    }
    return document_add_table(
        document, group,
        STYLE(.title = title, .key = key, .only = FORMAT_JSON | (row_count ? FOR_PEOPLE : 0)),
        shape);
}

static void limit_side_table(struct document *document, struct section *group, struct table *table)
{
    static const struct {
        enum format format;
        size_t rows;
    } limits[] = {{FORMAT_TEXT, ROWS_FOR_TEXT}, {FORMAT_HTML, ROWS_FOR_PEOPLE}};

    table_limit_rows(table, ROWS_FOR_TEXT, ROWS_FOR_PEOPLE);
    for (size_t i = 0; table && document->origin.sources && i < LENGTH_OF(limits); i++) {
        if (table->row_count > limits[i].rows) {
            suggestion_add(document, group, limits[i].format,
                           document_printf(document, "And %s more.",
                                           text_grouped(table->row_count - limits[i].rows).text),
                           "hunt", "--format json");
        }
    }
}

static void add_blind_hosts(struct document *document, struct section *group,
                            const struct coverage *coverage)
{
    static const struct table_column columns[] = {
        {.title = "Host", .key = "host", .flags = COLUMN_LEFT},
        {.title = "Why", .key = "reason", .flags = COLUMN_LEFT},
    };
    struct table *table = add_side_table(document, group, "Hosts with no usable memory samples",
                                         "blind_hosts", coverage->blind_hosts, SHAPE(columns, 0));

    for (size_t i = 0; i < coverage->hosts.count; i++) {
        const struct covered_host *host = &coverage->hosts.items[i];

        if (host->has_sampling && host->blindness) {
            document_add_row(document, table,
                             (struct value[]){value_text(host->name), value_text(host->blindness)});
        }
    }
    limit_side_table(document, group, table);
}

static void add_missing_binaries(struct document *document, struct section *group,
                                 const struct coverage *coverage)
{
    static const struct table_column columns[] = {
        {.title = "Samples", .key = "samples"},
        {.title = "Binary", .key = "dso", .flags = COLUMN_LEFT},
        {.key = "path"},
        {.title = "Build-id", .key = "build_id", .flags = COLUMN_LEFT},
        {.title = "Why", .key = "problem", .flags = COLUMN_LEFT},
        {.key = "recordings"},
    };
    struct table *table =
        add_side_table(document, group, "Binaries to supply, with --buildid-dir or --symfs",
                       "binaries_to_supply", coverage->missing_binaries.count, SHAPE(columns, 0));

    for (size_t i = 0; i < coverage->missing_binaries.count; i++) {
        const struct missing_binary *binary = &coverage->missing_binaries.items[i];

        document_add_row(
            document, table,
            (struct value[]){
                value_count(binary->samples),
                value_text(binary->name),
                value_text(binary->path),
                value_known_text(binary->build_id),
                value_text(binary->problem ? binary->problem : "no symbol covers these addresses"),
                value_count(binary->recordings),
            });
    }
    limit_side_table(document, group, table);
    if (document->origin.sources && coverage->missing_binaries.count) {
        suggestion_add(document, group, FORMAT_HTML, "DIR is a folder that holds them.", "hunt",
                       "--buildid-dir DIR");
    }
}

/* People see only those that take a noticeable part of the CPU time. */
static void add_unjudged_functions(struct document *document, struct section *group,
                                   const struct coverage *coverage)
{
    static const struct table_column columns[] = {
        {.title = "CPU time"},
        {.key = "cpu_seconds"},
        {.title = "Function", .key = "sym", .flags = COLUMN_LEFT, .max_width = 48},
        {.title = "Binary", .key = "dso", .flags = COLUMN_LEFT, .max_width = 24},
        {.title = "Why", .key = "reason", .flags = COLUMN_LEFT},
        {.key = "remedy"},
    };
    const struct unjudged *unjudged = &coverage->unjudged;
    const struct profile *profile = coverage->profile;
    size_t count = min_u64(unjudged->functions.count, UNJUDGED_FUNCTIONS_LISTED);
    size_t noticeable = 0;

    while (noticeable < min_u64(count, ROWS_FOR_TEXT) &&
           unjudged->functions.items[noticeable]->cpu_time_ns >=
               unjudged->cpu_time_ns / NOTICEABLE_PARTS) {
        noticeable++;
    }
    struct table *table = add_side_table(document, group, "Hottest code that was not judged",
                                         "unjudged_functions", noticeable, SHAPE(columns, 0));
    for (size_t i = 0; i < count; i++) {
        const struct missed_function_row *row = unjudged->functions.items[i];
        const struct timer_reason *reason =
            unjudged_find_reason(profile_text(profile, row->reason));

        document_add_row(
            document, table,
            (struct value[]){
                value_share((double)row->cpu_time_ns, (double)unjudged->cpu_time_ns, 1),
                value_real(timestamp_seconds(row->cpu_time_ns), 3),
                value_known_text(profile_text(profile, row->name)),
                value_known_text(profile_text(profile, row->object)),
                value_text(profile_text(profile, row->reason)),
                value_text(reason ? reason->remedy : NULL),
            });
    }
    table_limit_rows(table, noticeable, UNJUDGED_FUNCTIONS_LISTED);
    if (noticeable) {
        suggestion_add_legend(
            document, group,
            document_printf(
                document,
                "CPU time is a part of all that was sampled. These are the hottest %zu of %s.",
                count, wording_counted(document, unjudged->functions.count, "function")));
    }
}

static void add_timer_primer(struct document *document, struct section *group,
                             const struct coverage *coverage)
{
    if (coverage->inferred_hosts == 0) {
        return;
    }
    struct section *primer = document_add_group(
        document, group, STYLE(.title = "The timer method", .only = FORMAT_HTML));
    document_add_paragraph(
        document, primer, NO_STYLE,
        "A stall is a timer sample that found a thread just after a memory access, where it had "
        "most likely waited for the cache line. The address comes from the sample's registers, and "
        "sharing is inferred where threads on different CPUs stall on one line at the same time.");
    document_add_paragraph(
        document, primer, NO_STYLE,
        "The method cannot see which cache served a load or how long it took, sharing in the "
        "kernel, accesses whose address cannot be recovered, or threads that never ran side by "
        "side. It can miss a writer whose stores do not wait.");
    if (coverage->measured_hosts == 0) {
        document_add_paragraph(
            document, primer, NO_STYLE,
            "There are no chapters on Functions, Cache lines or Memory, and no latencies: those "
            "need hardware memory samples, and no recording here has any.");
    }
}

static void add_losses(struct document *document, struct section *group,
                       const struct coverage *coverage)
{
    static const struct table_column columns[] = {{.key = "reason"}, {.key = "samples"}};
    struct table *table = document_add_table(
        document, group, STYLE(.key = "unusable_samples", .only = FORMAT_JSON), SHAPE(columns, 0));

    for (size_t i = 0; i < coverage->losses.count; i++) {
        const struct sample_loss *loss = &coverage->losses.items[i];

        document_add_row(document, table,
                         (struct value[]){value_text(loss->reason), value_count(loss->samples)});
    }
}

void hunt_add_coverage(struct document *document, struct section *parent,
                       const struct findings *findings, const struct gaps *gaps)
{
    struct section *group =
        hunt_add_part(document, parent,
                      STYLE(.title = "Coverage", .key = "coverage",
                            .only = FOR_PEOPLE | FORMAT_JSON, .anchor = "coverage"));

    add_totals(document, group, findings);
    coverage_add_warnings(document, group, &findings->coverage, gaps);
    add_timer_primer(document, group, &findings->coverage);
    add_blind_hosts(document, group, &findings->coverage);
    add_unjudged_functions(document, group, &findings->coverage);
    add_missing_binaries(document, group, &findings->coverage);
    add_losses(document, group, &findings->coverage);
}
