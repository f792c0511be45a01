#include "reporter/serve/metrics.h"

#include <math.h>

#include "common/util/text.h"
#include "reporter/serve/night_files.h"
#include "reporter/serve/recent.h"
#include "reporter/serve/service_losses.h"

enum {
    MOST_FINDING_PARTS = 50, /* of each kind of evidence */
    MOST_SERVICES = 50,
    LONGEST_LABEL_BYTES = 200,
};

/* One service's part of one finding. */
struct leading_part {
    const struct finding *finding;
    size_t service;
};

typedef ARRAY_OF(struct leading_part) leading_parts;

static void write_head(struct buffer *out, const char *name, const char *help)
{
    buffer_printf(out, "# HELP hitmap_%s %s\n# TYPE hitmap_%s gauge\n", name, help, name);
}

static void write_gauge(struct buffer *out, const char *name, const char *help, double value)
{
    write_head(out, name, help);
    buffer_printf(out, "hitmap_%s %.15g\n", name, value);
}

/* NAME="TEXT", with a comma before it unless it opens the braces. */
static void write_label(struct buffer *out, const char *name, const char *text)
{
    CLEANUP(buffer_release) struct buffer printable = {0};

    text_append_printable(&printable, text);
    out->failed |= printable.failed;
    buffer_printf(out, "%s%s=\"", out->size && out->bytes[out->size - 1] == '{' ? "" : ",", name);
    for (size_t i = 0; i < printable.size; i++) {
        buffer_append_text(out,
                           printable.bytes[i] == '"' || printable.bytes[i] == '\\' ? "\\" : "");
        buffer_append(out, &printable.bytes[i], 1);
    }
    buffer_append_text(out, "\"");
}

static const struct service_part *part_of(const struct leading_part *leading)
{
    return &leading->finding->worth.parts[leading->service];
}

static int compare_parts(const void *left, const void *right)
{
    const struct leading_part *a = left;
    const struct leading_part *b = right;
    double a_cores = fmax(part_of(a)->cores, 0);
    double b_cores = fmax(part_of(b)->cores, 0);
    int order = (a_cores < b_cores) - (a_cores > b_cores);

    order = order
                ? order
                : (part_of(a)->share < part_of(b)->share) - (part_of(a)->share > part_of(b)->share);
    order = order ? order : compare_u64(a->finding->key, b->finding->key);
    return order ? order : compare_u64(a->service, b->service);
}

static bool list_leading_parts(const struct findings *findings, leading_parts *parts)
{
    size_t counts[EVIDENCE_COUNT] = {0};
    size_t kept = 0;

    for (size_t i = 0; i < findings->count; i++) {
        const struct finding *finding = &findings->items[i];

        for (size_t j = 0; !finding->suppressed_by && j < finding->worth.service_count; j++) {
            if (service_losses_verdict(finding, j) <= VERDICT_MIXED &&
                !ARRAY_PUSH(parts, (struct leading_part){finding, j})) {
                return false;
            }
        }
    }
    ARRAY_SORT(parts, compare_parts);
    for (size_t i = 0; i < parts->count; i++) {
        if (counts[parts->items[i].finding->evidence]++ < MOST_FINDING_PARTS) {
            parts->items[kept++] = parts->items[i];
        }
    }
    parts->count = kept;
    return true;
}

static void write_parts(struct serve_page *page, struct buffer *out, const leading_parts *parts,
                        const char *name, const char *help, size_t offset)
{
    write_head(out, name, help);
    for (size_t i = 0; i < parts->count; i++) {
        const struct leading_part *leading = &parts->items[i];
        const struct finding *finding = leading->finding;
        double value = *(const double *)((const char *)part_of(leading) + offset);

        if (isnan(value)) {
            continue;
        }
        buffer_printf(out, "hitmap_%s{", name);
        write_label(out, "id", finding->id.text);
        write_label(out, "service", finding->worth.services[leading->service]);
        write_label(out, "verdict",
                    verdict_name(service_losses_verdict(finding, leading->service)));
        write_label(out, "evidence", finding_evidence_name(finding->evidence));
        write_label(out, "object",
                    document_printf(&page->document, "%.*s", LONGEST_LABEL_BYTES, finding->object));
        buffer_printf(out, "} %.15g\n", value);
    }
}

static bool write_findings(struct serve_page *page, const struct findings *findings,
                           struct buffer *out)
{
    AUTO_ARRAY leading_parts parts = {0};

    if (!list_leading_parts(findings, &parts)) {
        return false;
    }
    write_parts(page, out, &parts, "finding_cores",
                "Cores that fixing a leading finding would save a service; an upper bound where it "
                "is measured.",
                offsetof(struct service_part, cores));
    write_parts(page, out, &parts, "finding_cpu_ratio",
                "The same, as a part of the service's CPU time.",
                offsetof(struct service_part, cpu_share));
    write_parts(page, out, &parts, "finding_share_ratio",
                "Its part of all contended latency, or of all sampled CPU time if it is inferred.",
                offsetof(struct service_part, share));
    return true;
}

static void write_service(struct buffer *out, const char *name,
                          const double cores[SERVICE_LOSS_VERDICTS])
{
    for (enum verdict verdict = 0; verdict <= VERDICT_MIXED; verdict++) {
        if (!isnan(cores[verdict])) {
            buffer_append_text(out, "hitmap_service_lost_cores{");
            write_label(out, "service", name);
            write_label(out, "verdict", verdict_name(verdict));
            buffer_printf(out, "} %.15g\n", cores[verdict]);
        }
    }
}

static bool write_services(const struct findings *findings, struct buffer *out)
{
    AUTO_ARRAY service_losses losses = {0};
    double others[SERVICE_LOSS_VERDICTS] = {NAN, NAN, NAN};

    if (!service_losses_list(findings, &losses)) {
        return false;
    }
    write_head(out, "service_lost_cores",
               "Cores that a service loses to all its sharing; the lesser services are added up.");
    for (size_t i = 0; i < losses.count; i++) {
        const struct service_loss *loss = &losses.items[i];

        if (i < MOST_SERVICES) {
            write_service(out, loss->name, loss->cores_by);
        }
        for (size_t verdict = 0;
             i >= MOST_SERVICES && !isnan(loss->cores) && verdict < SERVICE_LOSS_VERDICTS;
             verdict++) {
            others[verdict] = fmax(others[verdict], 0) + loss->cores_by[verdict];
        }
    }
    write_service(out, "(other services)", others);
    return true;
}

static void write_changes(const struct changes *changes, struct buffer *out)
{
    size_t counts[CHANGE_KIND_COUNT] = {0};

    for (size_t i = 0; i < changes->list.count; i++) {
        const struct finding *finding = change_finding(&changes->list.items[i]);

        counts[changes->list.items[i].kind] +=
            finding_is_sharing(finding) && !finding->suppressed_by;
    }
    write_head(out, "changed_findings",
               "Sharing findings by their change since as long a time before.");
    for (enum change_kind kind = 0; kind < CHANGE_KIND_COUNT; kind++) {
        buffer_printf(out, "hitmap_changed_findings{change=\"%s\"} %zu\n", change_name(kind),
                      counts[kind]);
    }
}

static bool write_hosts(const struct serve_page *page, const struct serve_data *data,
                        const struct recent_changes *recent, struct buffer *out)
{
    const struct coverage *coverage = &data->findings.coverage;
    bool is_live = page->site->is_cluster && !page->selection.until_ns;
    AUTO_ARRAY quiet_hosts quiet = {0};

    write_gauge(out, "hosts_seen", "Hosts with a recording.", (double)coverage->hosts.count);
    write_gauge(out, "hosts_blind", "Of those, the ones with no usable memory samples.",
                (double)coverage->blind_hosts);
    if (coverage->last_ns) {
        write_gauge(out, "last_recording_timestamp_seconds", "When the newest recording began.",
                    timestamp_seconds(coverage->last_ns));
    }
    /* The hosts of a shard that is down are not quiet, but unknown. */
    if (page->site->is_cluster && page->is_partial) {
        return true;
    }
    if (!recent_list_quiet_hosts(data, recent, is_live ? timestamp_now() : coverage->last_ns,
                                 &quiet)) {
        return false;
    }
    write_gauge(out, "hosts_quiet", "Hosts that sent recordings lately, and none for a day.",
                (double)quiet.count);
    return true;
}

static void write_nights(const char *folder, struct buffer *out)
{
    uint64_t day_ns = night_files_last_day(folder);
    double age = timestamp_seconds(timestamp_now()) - timestamp_seconds(day_ns + NS_PER_DAY);

    write_head(out, "last_night_age_seconds",
               "Time since the end of the newest day that has a nightly report; +Inf with none.");
    if (day_ns) {
        buffer_printf(out, "hitmap_last_night_age_seconds %.0f\n", fmax(age, 0));
    } else {
        buffer_append_text(out, "hitmap_last_night_age_seconds +Inf\n");
    }
}

bool serve_metrics_write(struct serve_page *page, struct buffer *out, struct error *error)
{
    CLEANUP(recent_changes_release) struct recent_changes recent = {0};
    struct serve_data *data;

    if (!serve_page_load_findings(page, &page->selection, &data, error) ||
        !recent_changes_find(page, data, &recent, error)) {
        return false;
    }
    if (!write_findings(page, &data->findings, out) || !write_services(&data->findings, out) ||
        !write_hosts(page, data, &recent, out)) {
        return failure_memory(error);
    }
    if (!recent.obstacle) {
        write_changes(&recent.changes, out);
    }
    if (page->site->nightly) {
        write_nights(page->site->nightly, out);
    }
    write_gauge(out, "missing_sources", "Shards or files that these figures lack.",
                (double)data->gaps.lines.count);
    write_gauge(out, "simulated_recordings", "Recordings that are simulated, not measured.",
                (double)data->findings.coverage.simulated_recordings);
    write_gauge(out, "figures_timestamp_seconds", "When these figures were worked out.",
                floor(timestamp_seconds(timestamp_now())));
    return document_check(&page->document, error);
}
