#include "reporter/model/coverage.h"

#include <inttypes.h>

enum {
    JSON_SCHEMA = 1,
    /* People get this many lines of one kind; JSON has them all. */
    MOST_LINES_SHOWN = 10,
};

static int compare_ids(const void *a, const void *b)
{
    return compare_u64(*(const uint64_t *)a, *(const uint64_t *)b);
}

static uint64_t count_hosts(struct document *document, const struct profile *profile)
{
    const struct recording_row *recordings = profile_rows(profile, TABLE_RECORDINGS);
    size_t count = profile_count(profile, TABLE_RECORDINGS);
    string_id *hosts AUTO_FREE = array_new(count, sizeof(*hosts));
    uint64_t distinct = 0;

    if (!hosts) {
        document->failed = true;
        return 0;
    }
    for (size_t i = 0; i < count; i++) {
        hosts[i] = recordings[i].host;
    }
    array_sort(hosts, count, sizeof(*hosts), compare_ids);
    for (size_t i = 0; i < count; i++) {
        distinct += i == 0 || hosts[i] != hosts[i - 1];
    }
    return distinct;
}

struct coverage_totals coverage_totals_of(struct document *document, const struct profile *profile)
{
    const struct recording_row *recordings = profile_rows(profile, TABLE_RECORDINGS);
    struct coverage_totals totals = {
        .recordings = profile_count(profile, TABLE_RECORDINGS),
        .hosts = count_hosts(document, profile),
    };

    for (size_t i = 0; i < totals.recordings; i++) {
        totals.samples = add_saturating(totals.samples, recordings[i].samples);
        totals.lost_samples = add_saturating(totals.lost_samples, recordings[i].lost_samples);
        totals.lost_records = add_saturating(totals.lost_records, recordings[i].lost_records);
        totals.simulated += (recordings[i].flags & RECORDING_SIMULATED) != 0;
    }
    return totals;
}

/* The recordings' notes and the hosts that could not sample, each said once. */
static void gather_notes(struct document *document, const struct profile *profile,
                         string_list *notes)
{
    const struct recording_row *recordings = profile_rows(profile, TABLE_RECORDINGS);

    for (size_t i = 0; i < profile_count(profile, TABLE_RECORDINGS); i++) {
        const struct recording_row *recording = &recordings[i];

        if (recording->note) {
            document->failed |= !ARRAY_PUSH(notes, profile_text(profile, recording->note));
        }
        if (recording->flags & RECORDING_CANNOT_SAMPLE) {
            const char *note = document_printf(document, "%s could not sample: %s",
                                               profile_text(profile, recording->host),
                                               profile_text(profile, recording->problem));
            document->failed |= !ARRAY_PUSH(notes, note);
        }
    }
    string_list_sort_unique(notes);
}

void coverage_add_envelope(struct document *document, const struct profile *profile,
                           const struct gaps *gaps)
{
    struct coverage_totals totals = coverage_totals_of(document, profile);
    struct section *facts =
        document_add_facts(document, &document->root, STYLE(.only = FORMAT_JSON));
    string_list missing = gaps ? gaps->lines : (string_list){0};
    string_list notes AUTO_ARRAY = {0};

    gather_notes(document, profile, &notes);
    document_add_fact(document, facts, NULL, "schema", value_count(JSON_SCHEMA));
    document_add_fact(document, facts, NULL, "recordings", value_count(totals.recordings));
    document_add_fact(document, facts, NULL, "hosts", value_count(totals.hosts));
    document_add_fact(document, facts, NULL, "samples", value_count(totals.samples));
    document_add_fact(document, facts, NULL, "lost_samples", value_count(totals.lost_samples));
    document_add_fact(document, facts, NULL, "lost_records", value_count(totals.lost_records));
    document_add_fact(document, facts, NULL, "simulated", value_count(totals.simulated));
    document_add_fact(document, facts, NULL, "missing",
                      document_text_list(document, missing.items, missing.count));
    document_add_fact(document, facts, NULL, "notes",
                      document_text_list(document, notes.items, notes.count));
}

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

static struct section_style note_style(enum tone tone)
{
    return STYLE(.flags = SECTION_COMMENT | SECTION_COMPACT, .tone = tone);
}

static void add_note_list(struct document *document, struct section *group, const char *label,
                          string_list lines, enum tone tone)
{
    for (size_t i = 0; i < min_u64(lines.count, MOST_LINES_SHOWN); i++) {
        document_add_paragraph(document, group, note_style(tone), "%s: %s", label, lines.items[i]);
    }
    if (lines.count > MOST_LINES_SHOWN) {
        document_add_paragraph(document, group, note_style(tone),
                               "%s: %zu more; --format json lists all", label,
                               lines.count - MOST_LINES_SHOWN);
    }
}

void coverage_add_warnings(struct document *document, struct section *parent,
                           const struct profile *profile, const struct gaps *gaps)
{
    struct coverage_totals totals = coverage_totals_of(document, profile);
    struct section *group =
        document_add_group(document, parent, STYLE(.flags = SECTION_COMPACT, .only = FOR_PEOPLE));
    string_list notes AUTO_ARRAY = {0};

    if (totals.simulated > 0) {
        document_add_paragraph(document, group, note_style(TONE_WARNING),
                               "Simulated data, not measured: %" PRIu64 " of %" PRIu64
                               " recording%s",
                               totals.simulated, totals.recordings, plural(totals.recordings));
    }
    if (totals.lost_samples > 0 || totals.lost_records > 0) {
        document_add_paragraph(document, group, note_style(TONE_WARNING),
                               "Lost while recording: %" PRIu64 " sample%s, %" PRIu64 " record%s",
                               totals.lost_samples, plural(totals.lost_samples),
                               totals.lost_records, plural(totals.lost_records));
    }
    gather_notes(document, profile, &notes);
    add_note_list(document, group, "Note", notes, TONE_PLAIN);
    if (gaps) {
        add_note_list(document, group, "Missing", gaps->lines, TONE_BAD);
    }
}

void coverage_add_notes(struct document *document, struct section *parent,
                        const struct profile *profile, const struct gaps *gaps)
{
    struct coverage_totals totals = coverage_totals_of(document, profile);
    struct section *group = document_add_group(document, parent, STYLE(.only = FOR_PEOPLE));

    if (totals.recordings != 1) {
        document_add_paragraph(document, group, note_style(TONE_PLAIN),
                               "%" PRIu64 " recordings from %" PRIu64 " host%s, %" PRIu64
                               " sample%s",
                               totals.recordings, totals.hosts, plural(totals.hosts),
                               totals.samples, plural(totals.samples));
    }
    coverage_add_warnings(document, group, profile, gaps);
}
