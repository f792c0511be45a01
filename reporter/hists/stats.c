#include "reporter/hists/stats.h"

#include <inttypes.h>

#include "common/util/timestamp.h"
#include "reporter/hists/event_groups.h"

struct tally_sum {
    uint64_t kind;
    uint64_t number;
    string_id name;
    uint64_t count;
};

/* One figure goes to people as a line in perf's layout, and to programs as a row. */
struct stats_writer {
    struct document *document;
    struct section *lines;
    struct table *csv;
};

static int compare_tally_sums(const void *a, const void *b)
{
    const struct tally_sum *left = a;
    const struct tally_sum *right = b;

    if (left->kind != right->kind) {
        return compare_u64(left->kind, right->kind);
    }
    if (left->number != right->number) {
        return compare_u64(left->number, right->number);
    }
    return compare_u64(left->name, right->name);
}

static bool sum_over_recordings(const struct profile *profile, struct row_set *sums)
{
    const struct tally_row *tallies = profile_rows(profile, TABLE_TALLIES);

    for (size_t i = 0; i < profile_count(profile, TABLE_TALLIES); i++) {
        struct tally_sum key = {tallies[i].kind, tallies[i].number, tallies[i].name, 0};
        struct tally_sum *sum = row_set_upsert(sums, &key);

        if (!sum) {
            return false;
        }
        sum->count = add_saturating(sum->count, tallies[i].count);
    }
    array_sort(sums->words, sums->count, sizeof(struct tally_sum), compare_tally_sums);
    row_set_drop_index(sums);
    return true;
}

static void add_figure(struct stats_writer *writer, const char *scope, const char *name,
                       uint64_t count, const char *suffix)
{
    document_add_line(writer->document, writer->lines, "%20s events: %10" PRIu64 "%s", name, count,
                      suffix);
    document_add_row(writer->document, writer->csv,
                     (struct value[]){value_text(scope), value_text(name), value_count(count)});
}

static void add_record_counts(struct stats_writer *writer, struct section *parent,
                              const struct profile *profile, const struct row_set *sums)
{
    static const struct table_column columns[] = {{.key = "type"}, {.key = "count"}};
    struct document *document = writer->document;
    struct table *table = document_add_table(
        document, parent, STYLE(.key = "records", .only = FORMAT_JSON), SHAPE(columns, 0));
    uint64_t total = 0;

    for (size_t i = 0; i < sums->count; i++) {
        const struct tally_sum *sum = row_set_at(sums, i);
        total = add_saturating(total, sum->kind == TALLY_RECORD ? sum->count : 0);
    }
    document_add_line(document, writer->lines, "Aggregated stats:");
    add_figure(writer, "all", "TOTAL", total, "");
    document_add_key(document, document_add_facts(document, parent, STYLE(.only = FORMAT_JSON)),
                     "total_records", value_count(total));

    for (size_t i = 0; i < sums->count; i++) {
        const struct tally_sum *sum = row_set_at(sums, i);
        const char *name = profile_text(profile, sum->name);
        double share = value_share((double)sum->count, (double)total, 1).real;

        if (sum->kind == TALLY_RECORD) {
            add_figure(writer, "all", name, sum->count,
                       document_printf(document, "  (%4.1f%%)", share));
            document_add_row(document, table,
                             (struct value[]){value_text(name), value_count(sum->count)});
        }
    }
}

static void add_event_counts(struct stats_writer *writer, struct section *parent,
                             const struct profile *profile, bool keep_empty)
{
    static const struct table_column columns[] = {
        {.key = "event"},
        {.key = "samples"},
        {.key = "lost_samples"},
        {.key = "filtered_samples"},
    };
    static const char *const labels[] = {"SAMPLE", "LOST_SAMPLES", "LOST_SAMPLES (BPF)"};
    struct document *document = writer->document;
    struct table *table = document_add_table(
        document, parent, STYLE(.key = "events", .only = FORMAT_JSON), SHAPE(columns, 0));
    event_list events AUTO_ARRAY = {0};

    document->failed |= !event_groups_order(profile, &events);
    for (size_t i = 0; i < events.count; i++) {
        const struct event_row *event = profile_row(profile, TABLE_EVENTS, events.items[i]);
        const char *name = profile_text(profile, event->name);
        const uint64_t counts[] = {event->samples, event->lost_samples, event->filtered_samples};

        if (!keep_empty && !(counts[0] | counts[1] | counts[2])) {
            continue;
        }
        document_add_line(document, writer->lines, "%s stats:", name);
        for (size_t kind = 0; kind < LENGTH_OF(counts); kind++) {
            if (counts[kind] > 0) {
                add_figure(writer, name, labels[kind], counts[kind], "");
            }
        }
        document_add_row(document, table,
                         (struct value[]){value_text(name), value_count(counts[0]),
                                          value_count(counts[1]), value_count(counts[2])});
    }
}

static void add_discards(struct stats_writer *writer, struct section *parent,
                         const struct profile *profile, const struct row_set *sums)
{
    static const struct table_column columns[] = {{.key = "reason"}, {.key = "samples"}};
    struct document *document = writer->document;
    struct table *table = document_add_table(
        document, parent, STYLE(.key = "discarded", .only = FORMAT_JSON), SHAPE(columns, 0));

    for (size_t i = 0; table && i < sums->count; i++) {
        const struct tally_sum *sum = row_set_at(sums, i);
        const char *reason = profile_text(profile, sum->name);

        if (sum->kind != TALLY_DISCARDED) {
            continue;
        }
        if (table->row_count == 0) {
            document_add_line(document, writer->lines, "Discarded samples:");
        }
        document_add_line(document, writer->lines, "%39" PRIu64 "  %s", sum->count, reason);
        document_add_row(document, table,
                         (struct value[]){value_text(reason), value_count(sum->count)});
        document_add_row(
            document, writer->csv,
            (struct value[]){value_text("discarded"), value_text(reason), value_count(sum->count)});
    }
}

void stats_add_records(struct document *document, struct section *parent,
                       const struct profile *profile, bool keep_empty)
{
    static const struct table_column csv_columns[] = {
        {.key = "scope"}, {.key = "type"}, {.key = "count"}};
    struct row_set sums CLEANUP(row_set_release) = ROW_SET_OF(struct tally_sum, count);
    struct stats_writer writer = {
        .document = document,
        .lines = document_add_verbatim(document, parent, STYLE(.only = FOR_PEOPLE)),
        .csv = document_add_table(document, parent, STYLE(.key = "stats", .only = FORMAT_CSV),
                                  SHAPE(csv_columns, 0)),
    };

    document->failed |= !sum_over_recordings(profile, &sums);
    add_record_counts(&writer, parent, profile, &sums);
    add_event_counts(&writer, parent, profile, keep_empty);
    add_discards(&writer, parent, profile, &sums);
}

static struct value labels_of(struct document *document, const struct profile *profile,
                              row_id recording)
{
    size_t count;
    const struct label_row *labels = profile_rows_of(profile, TABLE_LABELS, recording, &count);
    struct member *members = document_alloc(document, count, sizeof(*members));

    for (size_t i = 0; members && i < count; i++) {
        members[i].key = profile_text(profile, labels[i].name);
        members[i].value = value_text(profile_text(profile, labels[i].value));
    }
    return members && count > 0 ? document_object(document, members, count) : value_absent();
}

void stats_add_headers(struct document *document, struct section *parent,
                       const struct profile *profile)
{
    struct section *list = document_add_list(document, parent, STYLE(.key = "headers"));

    for (row_id id = 1; id <= profile_count(profile, TABLE_RECORDINGS); id++) {
        const struct recording_row *row = profile_row(profile, TABLE_RECORDINGS, id);
        struct section *facts = document_add_facts(document, list, STYLE(.flags = SECTION_COMMENT));

        document_add_fact(document, facts, "hostname ", "host",
                          value_known_text(profile_text(profile, row->host)));
        document_add_fact(document, facts, "labels ", "labels", labels_of(document, profile, id));
        document_add_fact(document, facts, "captured on ", "start",
                          document_time(document, row->start_ns));
        document_add_fact(document, facts, "os release ", "os_release",
                          value_known_text(profile_text(profile, row->os_release)));
        document_add_fact(document, facts, "arch ", "arch",
                          value_known_text(profile_text(profile, row->arch)));
        document_add_fact(document, facts, "nrcpus ", "cpus", value_known_count(row->cpu_count));
        document_add_fact(document, facts, "cpudesc ", "cpu_description",
                          value_known_text(profile_text(profile, row->cpu_description)));
        document_add_fact(document, facts, "cpuid ", "cpu_id",
                          value_known_text(profile_text(profile, row->cpu_id)));
        document_add_fact(document, facts, "numa nodes ", "nodes",
                          value_known_count(row->node_count));
        document_add_fact(document, facts, "sample duration (s) ", "seconds",
                          value_real(timestamp_seconds(row->duration_ns), 3));
        document_add_fact(document, facts, "samples ", "samples", value_count(row->samples));
    }
}
