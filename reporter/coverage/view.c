#include "reporter/coverage/view.h"

#include <inttypes.h>

#include "common/util/text.h"
#include "reporter/model/suggestion.h"

enum {
    /* People get this many lines of one kind; JSON has them all. */
    MOST_LINES_SHOWN = 10,
};

void coverage_add_envelope(struct document *document, const struct coverage *coverage,
                           const struct gaps *gaps)
{
    struct section *facts =
        document_add_facts(document, &document->root, STYLE(.only = FORMAT_JSON));
    string_list missing = gaps ? gaps->lines : (string_list){0};

    document_add_key(document, facts, "schema", value_count(JSON_SCHEMA));
    document_add_key(document, facts, "recordings", value_count(coverage->recordings));
    document_add_key(document, facts, "hosts", value_count(coverage->hosts.count));
    document_add_key(document, facts, "samples", value_count(coverage->samples));
    document_add_key(document, facts, "lost_samples", value_count(coverage->lost_samples));
    document_add_key(document, facts, "lost_records", value_count(coverage->lost_records));
    document_add_key(document, facts, "simulated", value_count(coverage->simulated_recordings));
    document_add_key(document, facts, "missing",
                     document_text_list(document, missing.items, missing.count));
    document_add_key(document, facts, "notes",
                     document_text_list(document, coverage->notes.items, coverage->notes.count));
}

static struct section_style note_style(enum tone tone)
{
    return STYLE(.flags = SECTION_COMMENT | SECTION_COMPACT, .only = FOR_PEOPLE, .tone = tone);
}

static void add_note_list(struct document *document, struct section *group, const char *label,
                          string_list lines, enum tone tone)
{
    for (size_t i = 0; i < min_u64(lines.count, MOST_LINES_SHOWN); i++) {
        document_add_paragraph(document, group, note_style(tone), "%s: %s", label, lines.items[i]);
    }
    if (lines.count > MOST_LINES_SHOWN) {
        document_add_paragraph(document, group, note_style(tone), "%s: %zu more; %s lists all",
                               label, lines.count - MOST_LINES_SHOWN,
                               suggestion_in_prose(document, "hunt", "--format json"));
    }
}

void coverage_add_notes(struct document *document, struct section *parent, string_list notes)
{
    add_note_list(document, parent, "Note", notes, TONE_PLAIN);
}

void coverage_add_warnings(struct document *document, struct section *parent,
                           const struct coverage *coverage, const struct gaps *gaps)
{
    struct section *group =
        document_add_group(document, parent, STYLE(.flags = SECTION_COMPACT, .only = FOR_PEOPLE));

    if (coverage->simulated_recordings > 0) {
        document_add_paragraph(document, group, note_style(TONE_WARNING),
                               "Simulated data, not measured: %" PRIu64 " of %" PRIu64
                               " recording%s",
                               coverage->simulated_recordings, coverage->recordings,
                               text_plural(coverage->recordings));
    }
    if (coverage->lost_samples > 0 || coverage->lost_records > 0) {
        document_add_paragraph(document, group, note_style(TONE_WARNING),
                               "Lost while recording: %" PRIu64 " sample%s, %" PRIu64 " record%s",
                               coverage->lost_samples, text_plural(coverage->lost_samples),
                               coverage->lost_records, text_plural(coverage->lost_records));
    }
    coverage_add_notes(document, group, coverage->notes);
    if (gaps) {
        add_note_list(document, group, "Missing", gaps->lines, TONE_BAD);
    }
}

void coverage_add_opening(struct document *document, const struct coverage *coverage,
                          const struct gaps *gaps)
{
    coverage_add_envelope(document, coverage, gaps);

    struct section *group =
        document_add_group(document, &document->root, STYLE(.only = FOR_PEOPLE));
    if (coverage->recordings != 1) {
        document_add_paragraph(
            document, group, note_style(TONE_PLAIN),
            "%" PRIu64 " recordings from %" PRIu64 " host%s, %" PRIu64 " sample%s",
            coverage->recordings, coverage->hosts.count, text_plural(coverage->hosts.count),
            coverage->samples, text_plural(coverage->samples));
    }
    coverage_add_warnings(document, group, coverage, gaps);
}
