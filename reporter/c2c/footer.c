#include "reporter/c2c/footer.h"

#include <assert.h>
#include <inttypes.h>

#include "common/util/text.h"
#include "reporter/model/suggestion.h"

void footer_note(struct footer *footer, const char *format, ...)
{
    va_list arguments;

    assert(footer->count < MOST_FOOTER_NOTES);
    va_start(arguments, format);
    footer->notes[footer->count++] = document_vprintf(footer->document, format, arguments);
    va_end(arguments);
}

static void note_blind_recordings(struct footer *footer, const struct coverage *coverage)
{
    /* These have memory samples, which the summary counts, but none that could be contended. */
    static const enum blindness despite_samples[] = {BLIND_NO_LOADS, BLIND_NO_DATA_SOURCE,
                                                     BLIND_SAMPLER};
    uint64_t without_samples = coverage->recordings - coverage->measured_recordings;

    for (size_t i = 0; i < LENGTH_OF(despite_samples); i++) {
        uint64_t count = coverage->recordings_by[despite_samples[i]];

        without_samples -= count;
        if (count > 0) {
            footer_note(footer,
                        "Contention is unknown in %" PRIu64 " of %" PRIu64 " recording%s: %s.",
                        count, coverage->recordings, text_plural(coverage->recordings),
                        coverage_blindness_words(despite_samples[i]));
        }
    }
    if (without_samples == coverage->recordings) {
        footer_note(footer, "No memory samples were recorded, so contention is unknown. "
                            "Record with `hitmap record` or `perf c2c record`.");
    } else if (without_samples > 0) {
        footer_note(footer,
                    "Recordings with no memory samples: %" PRIu64 " of %" PRIu64 ". "
                    "Their contention is unknown.",
                    without_samples, coverage->recordings);
    }
    if (coverage->timer_recordings > 0) {
        footer_note(footer, "Timer samples carry no cache states and are not shown here. "
                            "`hitmap hunt` infers sharing from them.");
    }
}

static void note_unranked_loads(struct footer *footer, const struct ranking *ranking)
{
    uint64_t contended = ranking->all_samples.contended;

    if (contended == 0) {
        footer_note(footer, "None of the sampled loads was contended.");
    } else if (contended > ranking->total_metric) {
        footer_note(footer, "Only %s rank here; `-d all` counts all %" PRIu64 " contended load%s.",
                    ranking->mode->noun, contended, text_plural(contended));
    }
}

/* "12 lines with 30 HITMs (1.20%)" */
static const char *describe(struct footer *footer, const struct ranking *ranking, const char *unit,
                            struct omission omission)
{
    return document_printf(
        footer->document, "%" PRIu64 " %s%s with %" PRIu64 " of %" PRIu64 " %s (%.2f%%)",
        omission.lines, unit, text_plural(omission.lines), omission.metric, ranking->total_metric,
        ranking->mode->noun, c2c_percent_of(omission.metric, ranking->total_metric));
}

static void note_omissions(struct footer *footer, const struct ranking *ranking, size_t listed)
{
    double cutoff = c2c_line_cutoff(ranking->options);
    struct omission past_top = {.lines = ranking->lines.count - listed};

    if (ranking->below_cutoff.lines > 0) {
        footer_note(
            footer, "Below the %g%% cut-off: %s.%s", cutoff,
            describe(footer, ranking, "line", ranking->below_cutoff),
            ranking->options->show_all
                ? ""
                : document_printf(footer->document, " See %s.",
                                  suggestion_in_prose(footer->document, "c2c", "--show-all")));
    } else if (cutoff > 0 && ranking->shared_lines > 0) {
        footer_note(footer, "No contended line lies below the %g%% cut-off.", cutoff);
    }
    for (size_t i = listed; i < ranking->lines.count; i++) {
        past_top.metric = add_saturating(past_top.metric, ranking->lines.items[i].metric);
    }
    if (past_top.lines > 0) {
        footer_note(footer, "Past the top %zu: %s.", listed,
                    describe(footer, ranking, "line", past_top));
    }
    if (ranking->is_fleet && ranking->lists_instances) {
        footer_note(footer,
                    "Not kept: %s. Merging keeps %d instances of a line, and %d "
                    "accesses of each; one host's recording has them all.",
                    describe(footer, ranking, "instance", ranking->not_kept),
                    KEPT_INSTANCES_PER_LINE, KEPT_ACCESSES_PER_BLOCK);
    }
}

static void add_cutoff_figures(struct document *document, struct section *parent,
                               const struct ranking *ranking)
{
    const struct omission *below = &ranking->below_cutoff;
    struct section *facts =
        document_add_facts(document, parent, STYLE(.key = "below_cutoff", .only = FORMAT_JSON));

    document_add_key(document, facts, "cutoff_percent",
                     value_percent(c2c_line_cutoff(ranking->options), 2));
    document_add_key(document, facts, "lines", value_count(below->lines));
    document_add_key(document, facts, "loads", value_count(below->metric));
    document_add_key(document, facts, "percent",
                     value_percent(c2c_percent_of(below->metric, ranking->total_metric), 2));
}

void footer_add(struct footer *footer, struct section *parent, const struct ranking *ranking,
                size_t listed)
{
    struct document *document = footer->document;

    note_blind_recordings(footer, footer->coverage);
    if (ranking->options->part != C2C_STATS) {
        add_cutoff_figures(document, parent, ranking);
        if (footer->coverage->measured_recordings > 0 || ranking->all_samples.contended > 0) {
            note_unranked_loads(footer, ranking);
            note_omissions(footer, ranking, listed);
        }
    }
    for (size_t i = 0; i < footer->count; i++) {
        unsigned flags = SECTION_COMMENT | (i > 0 ? SECTION_COMPACT : 0);

        document_add_paragraph(document, parent, STYLE(.flags = flags, .only = FOR_PEOPLE), "%s",
                               footer->notes[i]);
    }
    document_add_key(document, document_add_facts(document, parent, STYLE(.only = FORMAT_JSON)),
                     "remarks", document_text_list(document, footer->notes, footer->count));
}
