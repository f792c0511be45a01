#include "reporter/nightly/summary.h"

#include <stdio.h>

#include "common/util/text.h"
#include "reporter/diff/view.h"
#include "reporter/hunt/view.h"
#include "reporter/hunt/wording.h"
#include "reporter/hunt/worth.h"

enum {
    LONGEST_SERVICE_NAME = 200,
    CHANGES_NAMED = 5,
    FINDINGS_NAMED = 3,
    HOSTS_NAMED = 5,
    GAPS_NAMED = 3,
};

static void write_line(struct buffer *out, const char *format, ...) PRINTF_LIKE(2);

static void write_line(struct buffer *out, const char *format, ...)
{
    CLEANUP(buffer_release) struct buffer line = {0};
    va_list arguments;

    va_start(arguments, format);
    buffer_vprintf(&line, format, arguments);
    va_end(arguments);
    text_append_printable(out, buffer_text(&line));
    buffer_append_text(out, "\n");
    out->failed |= line.failed;
}

void nightly_write_summary_prefix(const char *day, const char *service, struct buffer *out)
{
    char name[LONGEST_SERVICE_NAME + 1];

    (void)snprintf(name, sizeof(name), "%s", service ? service : "");
    buffer_printf(out, "hitmap %s%s", day, service ? " for " : "");
    text_append_printable(out, name);
    buffer_append_text(out, ": ");
}

static void write_headlines(struct document *scratch, const struct night *night, struct buffer *out)
{
    const struct coverage *coverage = &night->findings->coverage;
    bool simulated = coverage->simulated_recordings > 0;
    CLEANUP(buffer_release) struct buffer lacks = {0};

    if (coverage->blind_hosts) {
        buffer_printf(&lacks, "; %s with no usable memory samples",
                      text_grouped(coverage->blind_hosts).text);
    }
    if (night->newly_missing_hosts) {
        buffer_printf(&lacks, "; %s went missing", text_grouped(night->newly_missing_hosts).text);
    }
    if (coverage->damaged_recordings) {
        buffer_printf(&lacks, "; %s cut short or damaged",
                      wording_counted(scratch, coverage->damaged_recordings, "recording"));
    }
    if (unjudged_is_much(&coverage->unjudged)) {
        buffer_printf(&lacks, "; %s not judged",
                      wording_percent(scratch, coverage->unjudged.share));
    }
    if (night->gaps->lines.count) {
        buffer_append_text(&lacks, "; incomplete");
    }
    nightly_write_summary_prefix(night->day, night->service, out);
    write_line(out, "%s",
               night->previous_day ? diff_headline(scratch, &night->changes)
                                   : "No earlier night to compare with.");
    write_line(out, "%s", hunt_headline(scratch, night->findings));
    write_line(out, "%s%s from %s%s.", wording_counted(scratch, coverage->recordings, "recording"),
               simulated ? " (simulated data)" : "",
               wording_counted(scratch, coverage->hosts.count, "host"),
               document_copy(scratch, &lacks));
}

static const char *describe_finding(struct document *scratch, const struct finding *finding)
{
    const char *cost = worth_words(scratch, finding);

    if (!cost) {
        cost = document_printf(scratch, "%s of %s", wording_percent(scratch, finding->share),
                               finding->evidence == EVIDENCE_INFERRED ? "CPU time" : "contention");
    }
    return document_printf(scratch, "%.120s: %s, %.160s, %s [%s]", wording_title(scratch, finding),
                           wording_verdict(finding->conclusion.verdict), cost,
                           wording_counted(scratch, finding->host_count, "host"), finding->id.text);
}

static void write_changes(struct document *scratch, const struct night *night, struct buffer *out)
{
    for (size_t i = 0, named = 0; i < night->changes.list.count && named < CHANGES_NAMED; i++) {
        const struct change *change = &night->changes.list.items[i];
        bool has_ratio = change->kind == CHANGE_WORSE || change->kind == CHANGE_BETTER;

        if (change->kind >= CHANGE_UNKNOWN || change_finding(change)->suppressed_by) {
            continue;
        }
        if (named++ == 0) {
            buffer_printf(out, "\nSince %s:\n", night->previous_day);
        }
        write_line(out, "- %s%s%s: %s", change_name(change->kind), has_ratio ? " " : "",
                   has_ratio ? diff_ratio_words(scratch, change) : "",
                   describe_finding(scratch, change_finding(change)));
    }
    size_t total = 0;
    for (enum change_kind kind = 0; kind < CHANGE_UNKNOWN; kind++) {
        total += night->changes.counts[kind];
    }
    if (total > CHANGES_NAMED) {
        write_line(out, "- and %s more", text_grouped(total - CHANGES_NAMED).text);
    }
}

static void write_findings(struct document *scratch, const struct findings *findings,
                           struct buffer *out)
{
    for (size_t i = 0, named = 0; i < findings->count && named < FINDINGS_NAMED; i++) {
        const struct finding *finding = &findings->items[i];

        if (finding_is_sharing(finding) && !finding->suppressed_by) {
            buffer_append_text(out, named++ == 0 ? "\nCostliest:\n" : "");
            write_line(out, "- %s", describe_finding(scratch, finding));
        }
    }
}

static void write_lacks(const struct night *night, struct buffer *out)
{
    CLEANUP(buffer_release) struct buffer hosts = {0};

    for (size_t i = 0; i < min_u64(night->newly_missing_hosts, HOSTS_NAMED); i++) {
        buffer_printf(&hosts, "%s%.80s", i ? ", " : "", night->missing_hosts.items[i].name);
    }
    if (night->newly_missing_hosts > HOSTS_NAMED) {
        buffer_printf(&hosts, " and %zu more", night->newly_missing_hosts - HOSTS_NAMED);
    }
    out->failed |= hosts.failed;
    buffer_append_text(out, hosts.size || night->gaps->lines.count ? "\n" : "");
    if (hosts.size) {
        write_line(out, "Missing hosts: %s", buffer_text(&hosts));
    }
    for (size_t i = 0; i < min_u64(night->gaps->lines.count, GAPS_NAMED); i++) {
        write_line(out, "Incomplete: %.300s", night->gaps->lines.items[i]);
    }
}

void nightly_write_summary(const struct night *night, struct buffer *out)
{
    AUTO_DOCUMENT struct document scratch = {0};

    write_headlines(&scratch, night, out);
    write_changes(&scratch, night, out);
    write_findings(&scratch, night->findings, out);
    write_lacks(night, out);
    write_line(out, "%s", "");
    if (night->gate->failing) {
        write_line(out, "Gate: %s", night_gate_result(night));
    }
    write_line(out, "Report: %s/" NIGHT_PAGE_FILE, night->day);
    out->failed |= scratch.failed;
}
