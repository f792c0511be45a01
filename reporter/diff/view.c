#include "reporter/diff/view.h"

#include <math.h>

#include "common/util/text.h"
#include "common/util/timestamp.h"
#include "reporter/coverage/view.h"
#include "reporter/hunt/detail.h"
#include "reporter/hunt/finding_row.h"
#include "reporter/hunt/view.h"
#include "reporter/hunt/wording.h"
#include "reporter/model/suggestion.h"

/* An unchanged or unknown finding that is not sharing is listed from this share on. */
#define NOTABLE_SHARE 0.01

enum {
    UNCHANGED_LISTED = 20,
    CHANGED_LISTED = 50,
    EXPLAINED = 5,
};

static const char *reason_words(const struct change *change)
{
    bool old_is_blind = !change->of[SIDE_OLD];

    switch (change->reason) {
    case REASON_WITHIN_NOISE:
        return "within sampling noise";
    case REASON_TOO_SMALL:
        return "below the minimum change";
    case REASON_TOO_FEW_SAMPLES:
        return "too few samples to show a change";
    case REASON_NOTHING_RECORDED:
        return old_is_blind ? "no usable memory samples before" : "no usable memory samples now";
    case REASON_PROGRAM_NOT_RECORDED:
        return old_is_blind ? "its program was not recorded before"
                            : "its program was not recorded again";
    case REASON_HOSTS_NOT_RECORDED:
        return old_is_blind ? "its hosts were not recorded before"
                            : "its hosts were not recorded again";
    case REASON_OTHER_SAMPLER:
        return "the two sides were sampled in different ways";
    case REASON_OTHER_NAMES:
        return "the other side has another build or other symbols, and may name it differently";
    case REASON_TOO_BRIEF:
        return "the other side has too few samples to show it";
    case REASON_WITHIN_SPREAD:
        return "within the spread of the recordings";
    case REASON_TOO_RARE:
        return "too few of the old recordings had it";
    case REASON_NOT_JUDGED:
        return change->comparison.ratio > 1 ? "its cost may have lain in time that was not judged"
                                            : "its cost may now lie in time that was not judged";
    case REASON_NO_DURATION:
        return "the recordings have no duration";
    default:
        return NULL;
    }
}

static bool is_change(enum change_kind kind)
{
    return kind < CHANGE_UNKNOWN;
}

static bool has_share(const struct change *change, double least)
{
    return (change->of[SIDE_OLD] && change->of[SIDE_OLD]->share >= least) ||
           (change->of[SIDE_NEW] && change->of[SIDE_NEW]->share >= least);
}

static bool is_notable(const struct change *change)
{
    return finding_is_sharing(change_finding(change)) || has_share(change, NOTABLE_SHARE);
}

/* Whenever hosts differ, so do hundreds of findings of a sample or two: those are not news. */
static size_t count_notable_unknowns(const struct changes *changes)
{
    size_t count = 0;

    for (size_t i = 0; i < changes->list.count; i++) {
        const struct change *change = &changes->list.items[i];

        count += change->kind == CHANGE_UNKNOWN && is_notable(change) &&
                 !change_finding(change)->suppressed_by;
    }
    return count;
}

const char *diff_headline(struct document *document, const struct changes *changes)
{
    CLEANUP(buffer_release) struct buffer text = {0};

    for (enum side side = 0; side < SIDE_COUNT; side++) {
        const struct coverage *coverage = &changes->sides[side]->coverage;

        if (coverage_is_blind(coverage)) {
            return side == SIDE_OLD
                       ? "Nothing can be compared: the old side has no usable memory samples."
                       : "Nothing can be compared: the new side has no usable memory samples.";
        }
    }
    for (enum change_kind kind = 0; is_change(kind); kind++) {
        if (changes->counts[kind]) {
            buffer_printf(&text, "%s%s %s", text.size ? ", " : "",
                          text_grouped(changes->counts[kind]).text, change_name(kind));
        }
    }
    if (text.size == 0) {
        bool compared = changes->counts[CHANGE_SAME] || !changes->counts[CHANGE_UNKNOWN];

        buffer_append_text(&text, compared ? "No change" : "Nothing could be compared");
    }
    size_t unknown = count_notable_unknowns(changes);
    if (unknown) {
        buffer_printf(&text, "; %s unknown", text_grouped(unknown).text);
    }
    buffer_append_text(&text, ".");

    const struct unjudged *unjudged = &changes->sides[SIDE_NEW]->coverage.unjudged;
    if (unjudged_is_much(unjudged)) {
        buffer_printf(&text, " Of the new side, %s could not be judged%s.",
                      wording_percent(document, unjudged->share), unjudged_cause_words(unjudged));
    }
    return document_copy(document, &text);
}

const char *diff_ratio_words(struct document *document, const struct change *change)
{
    double ratio = change->comparison.ratio;

    if (!isfinite(ratio) || change->kind == CHANGE_UNKNOWN ||
        change->reason == REASON_TOO_FEW_SAMPLES) {
        return "";
    }
    if (ratio >= 10) {
        return document_printf(document, "x%.0f", ratio);
    }
    long percent = lround(100 * (ratio - 1));
    return percent ? document_printf(document, "%+ld%%", percent) : "0%";
}

static const struct table_column program_columns[] = {
    {.key = "id"},
    {.key = "dso"},
    {.key = "object"},
    {.key = "change"},
    {.key = "verdict"},
    {.key = "evidence"},
    {.key = "ratio"},
    {.key = "reason"},
    {.key = "compared_on"},
    {.key = "old", .member = "verdict"},
    {.key = "old", .member = "share"},
    {.key = "old", .member = "hosts"},
    {.key = "old", .member = "samples"},
    {.key = "old", .member = "cost_per_second", .only = FORMAT_JSON},
    {.key = "old", .member = "cpu_share", .only = FORMAT_JSON},
    {.key = "old", .member = "cores", .only = FORMAT_JSON},
    {.key = "new", .member = "verdict"},
    {.key = "new", .member = "share"},
    {.key = "new", .member = "hosts"},
    {.key = "new", .member = "samples"},
    {.key = "new", .member = "cost_per_second", .only = FORMAT_JSON},
    {.key = "new", .member = "cpu_share", .only = FORMAT_JSON},
    {.key = "new", .member = "cores", .only = FORMAT_JSON},
};

enum {
    CELLS_PER_SIDE = 7,
    FIRST_SIDE_CELL = LENGTH_OF(program_columns) - (size_t)SIDE_COUNT * CELLS_PER_SIDE,
};

static void fill_side(struct document *document, const struct change *change, enum side side,
                      struct value cells[CELLS_PER_SIDE])
{
    const struct finding *finding = change->of[side];

    for (size_t i = 0; i < CELLS_PER_SIDE; i++) {
        cells[i] = value_unknown();
    }
    if (!finding && change->kind == CHANGE_UNKNOWN) {
        return;
    }
    cells[0] = value_text(finding ? verdict_name(finding->conclusion.verdict) : NULL);
    cells[1] = value_real(finding ? finding->share : 0, 4);
    cells[2] = value_count(finding ? finding->host_count : 0);
    cells[3] = value_count(finding ? finding->contention : 0);
    cells[4] = finding_row_rates(document, change->cost_per_second[side]);
    if (finding) {
        cells[5] = value_real(finding->worth.cpu_share, 4);
        cells[6] = value_real(finding->worth.cores, 3);
    }
}

static void add_program_row(struct document *document, struct table *table,
                            const struct change *change)
{
    const struct finding *finding = change_finding(change);
    bool known = change->kind != CHANGE_UNKNOWN;
    const char *hosts = change->paired ? "common hosts" : "all hosts";
    struct value cells[LENGTH_OF(program_columns)] = {
        value_text(finding->id.text),
        value_text(finding->dso),
        value_text(finding->object),
        value_text(change_name(change->kind)),
        value_text(verdict_name(finding->conclusion.verdict)),
        value_text(finding_evidence_name(finding->evidence)),
        known ? value_real(change->comparison.ratio, 2) : value_unknown(),
        value_text(reason_words(change)),
        value_text(known ? hosts : NULL),
    };

    fill_side(document, change, SIDE_OLD, &cells[FIRST_SIDE_CELL]);
    fill_side(document, change, SIDE_NEW, &cells[FIRST_SIDE_CELL + CELLS_PER_SIDE]);
    document_add_row(document, table, cells);
}

static const struct table_column list_columns[] = {
    {.title = "Change", .flags = COLUMN_LEFT},
    {.title = "Cost/s"},
    {.title = "Object", .flags = COLUMN_LEFT | COLUMN_LINK, .max_width = 48},
    {.title = "Binary", .flags = COLUMN_LEFT, .max_width = 24},
    {.title = "Verdict", .flags = COLUMN_LEFT},
    {.title = "Old", .group = "Share"},
    {.title = "New", .group = "Share"},
    {.title = "Old", .group = "Samples"},
    {.title = "New", .group = "Samples"},
    {.title = "Id", .flags = COLUMN_LEFT},
    {.title = "Note", .flags = COLUMN_LEFT},
};

static struct value share_cell(struct document *document, const struct change *change,
                               enum side side)
{
    double share = change->of[side] ? change->of[side]->share : 0;

    if (!change->of[side] && change->kind == CHANGE_UNKNOWN) {
        return value_unknown();
    }
    return document_shown(document, value_percent(100 * share, 1),
                          wording_percent(document, share));
}

static struct value samples_cell(const struct change *change, enum side side)
{
    if (!change->of[side]) {
        return change->kind == CHANGE_UNKNOWN ? value_unknown() : value_count(0);
    }
    return value_count(change->of[side]->contention);
}

static const char *describe_verdicts(struct document *document, const struct change *change)
{
    const struct finding *old = change->of[SIDE_OLD];
    const struct finding *finding = change_finding(change);
    const char *before = old && old->conclusion.verdict != finding->conclusion.verdict
                             ? wording_verdict(old->conclusion.verdict)
                             : NULL;

    return document_printf(document, "%s%s%s%s", before ? before : "", before ? ", now " : "",
                           wording_verdict(finding->conclusion.verdict),
                           finding->evidence == EVIDENCE_INFERRED ? " (inferred)" : "");
}

static const char *describe_note(struct document *document, const struct change *change)
{
    if (change->reason != REASON_NONE && change->reason != REASON_TOO_SMALL) {
        return reason_words(change);
    }
    if (is_change(change->kind) && change->paired_part > 0 && change->paired_part < 0.9) {
        return document_printf(document, "compared on hosts with %s of its cost",
                               wording_percent(document, change->paired_part));
    }
    return "";
}

static struct table_row *add_list_row(struct document *document, struct table *table,
                                      const struct change *change)
{
    static const enum tone tones[CHANGE_KIND_COUNT] = {
        [CHANGE_NEW] = TONE_BAD,   [CHANGE_WORSE] = TONE_BAD,       [CHANGE_BETTER] = TONE_GOOD,
        [CHANGE_GONE] = TONE_GOOD, [CHANGE_UNKNOWN] = TONE_WARNING, [CHANGE_SAME] = TONE_PLAIN,
    };
    const struct finding *finding = change_finding(change);

    return document_add_toned_row(
        document, table, tones[change->kind],
        (struct value[]){
            value_text(change_name(change->kind)),
            document_shown(document, value_real(change->comparison.ratio, 2),
                           diff_ratio_words(document, change)),
            value_text(finding->object),
            value_text(finding->dso),
            value_text(describe_verdicts(document, change)),
            share_cell(document, change, SIDE_OLD),
            share_cell(document, change, SIDE_NEW),
            samples_cell(change, SIDE_OLD),
            samples_cell(change, SIDE_NEW),
            value_text(finding->id.text),
            value_text(describe_note(document, change)),
        });
}

static bool is_wanted(const struct diff_view_options *options, const struct change *change)
{
    return !change_finding(change)->suppressed_by &&
           has_share(change, options->percent_limit / 100);
}

/* `listed` counts the rows so far, by kind. */
static bool is_for_readers(const struct diff_view_options *options, const struct change *change,
                           const size_t listed[CHANGE_KIND_COUNT])
{
    if (options->all) {
        return true;
    }
    if (is_change(change->kind)) {
        return listed[change->kind] < CHANGED_LISTED;
    }
    return listed[change->kind] < UNCHANGED_LISTED &&
           !(options->changed_only && change->kind == CHANGE_SAME) && is_notable(change);
}

static void add_detail(struct document *document, struct section *parent,
                       const struct changes *changes, const struct change *change)
{
    const struct finding *finding = change->of[SIDE_NEW];
    const char *title = document_printf(
        document, "%s: %s, %s", change->kind == CHANGE_NEW ? "New" : "Worse",
        wording_title(document, finding), wording_verdict(finding->conclusion.verdict));
    struct section *detail =
        document_add_group(document, parent,
                           STYLE(.title = title, .flags = SECTION_INDENTED, .tone = TONE_BAD,
                                 .anchor = finding->id.text));

    detail_add(document, detail, changes->sides[SIDE_NEW], finding, DETAIL_BRIEF);
}

static void add_remainder(struct document *document, struct section *group,
                          const struct changes *changes, const size_t listed[CHANGE_KIND_COUNT])
{
    CLEANUP(buffer_release) struct buffer text = {0};
    size_t suppressed = changes->list.count;

    for (enum change_kind kind = 0; kind < CHANGE_KIND_COUNT; kind++) {
        suppressed -= changes->counts[kind];
        if (changes->counts[kind] > listed[kind]) {
            buffer_printf(&text, "%s%s %s", text.size ? ", " : "",
                          text_grouped(changes->counts[kind] - listed[kind]).text,
                          change_name(kind));
        }
    }
    if (suppressed) {
        buffer_printf(&text, "%s%s suppressed", text.size ? ", " : "",
                      text_grouped(suppressed).text);
    }
    size_t added_up = hunt_count_added_up(changes->sides[SIDE_NEW]);
    if (added_up) {
        buffer_printf(&text, "%s%s of the new side, not compared", text.size ? ", " : "",
                      wording_counted(document, added_up, "minor finding"));
    }
    if (text.size && document->origin.compared) {
        suggestion_add(document, group, 0,
                       document_printf(document, "Not listed: %s.", document_copy(document, &text)),
                       "diff", "--all");
    } else if (text.size || text.failed) {
        document_add_paragraph(document, group, STYLE(.tone = TONE_FAINT), "Not listed: %s.",
                               document_copy(document, &text));
    }
}

static const char *link_elsewhere(struct document *document,
                                  const struct diff_view_options *options,
                                  const struct change *change)
{
    const struct finding *old = change->of[SIDE_OLD];

    if (change->of[SIDE_NEW] && options->links[SIDE_NEW].before) {
        return hunt_link_to(document, options->links[SIDE_NEW], change->of[SIDE_NEW]->id.text);
    }
    if (old && (!options->explained_before || row_set_find(options->explained_before, &old->key))) {
        return hunt_link_to(document, options->links[SIDE_OLD], old->id.text);
    }
    return NULL;
}

bool diff_list_regressions(const struct changes *changes, struct row_set *keys)
{
    size_t listed[CHANGE_KIND_COUNT] = {0};

    for (size_t i = 0; i < changes->list.count && changes->list.items[i].kind <= CHANGE_WORSE;
         i++) {
        const struct change *change = &changes->list.items[i];
        const struct finding *finding = change_finding(change);

        if (!finding->suppressed_by && listed[change->kind]++ < CHANGED_LISTED &&
            !row_set_upsert(keys, &finding->key)) {
            return false;
        }
    }
    return true;
}

static struct section *add_list_for_readers(struct document *document, struct section *parent,
                                            const struct changes *changes,
                                            const struct diff_view_options *options)
{
    struct section *group = hunt_add_part(
        document, parent,
        STYLE(.title = options->title ? options->title : "Changes", .anchor = "changes"));
    size_t listed[CHANGE_KIND_COUNT] = {0};
    struct table *table = NULL;
    size_t explained = 0;

    document_add_paragraph(document, group, STYLE(.flags = SECTION_COMPACT), "%s",
                           diff_headline(document, changes));
    for (size_t i = 0, rows = 0; i < changes->list.count && (!options->top || rows < options->top);
         i++) {
        const struct change *change = &changes->list.items[i];
        const struct finding *finding = change_finding(change);

        if (!is_wanted(options, change) || !is_for_readers(options, change, listed)) {
            continue;
        }
        table =
            table ? table : document_add_table(document, group, NO_STYLE, SHAPE(list_columns, 0));
        listed[change->kind]++;
        rows++;

        struct table_row *row = add_list_row(document, table, change);
        bool has_detail = options->explained && row_set_find(options->explained, &finding->key);
        if (!options->explained && !options->links[SIDE_NEW].before &&
            change->kind <= CHANGE_WORSE && explained++ < EXPLAINED) {
            add_detail(document, parent, changes, change);
            has_detail = true;
        }
        if (row && has_detail) {
            row->link = document_printf(document, "#%s", finding->id.text);
        } else if (row) {
            row->anchor = finding->id.text;
            row->link = link_elsewhere(document, options, change);
        }
    }
    if (table) {
        suggestion_add_legend(
            document, group,
            "Cost/s is the change in cost per recorded second. Share is the finding's part of each "
            "side's contended latency, or of its CPU time if the finding is inferred.");
    }
    add_remainder(document, group, changes, listed);
    return group;
}

struct section *diff_add_changes(struct document *document, struct section *parent,
                                 const struct changes *changes,
                                 const struct diff_view_options *options)
{
    if (!(options->format & FOR_PROGRAMS)) {
        return add_list_for_readers(document, parent, changes, options);
    }
    document_add_paragraph(document, parent, STYLE(.key = "changes_summary", .only = FORMAT_JSON),
                           "%s", diff_headline(document, changes));

    struct table *table =
        document_add_table(document, parent, STYLE(.key = "changes"), SHAPE(program_columns, 0));
    for (size_t i = 0, rows = 0; i < changes->list.count && (!options->top || rows < options->top);
         i++) {
        if (is_wanted(options, &changes->list.items[i])) {
            add_program_row(document, table, &changes->list.items[i]);
            rows++;
        }
    }
    return NULL;
}

/* The notes of both sides, each saying whose it is. The document owns them. */
static string_list join_notes(struct document *document, const struct changes *changes)
{
    size_t count = changes->sides[SIDE_OLD]->coverage.notes.count +
                   changes->sides[SIDE_NEW]->coverage.notes.count;
    string_list joined = {.items = document_alloc(document, count, sizeof(*joined.items))};

    for (enum side side = 0; joined.items && side < SIDE_COUNT; side++) {
        const string_list *notes = &changes->sides[side]->coverage.notes;

        for (size_t i = 0; i < notes->count; i++) {
            joined.items[joined.count++] = document_printf(
                document, "%s side: %s", side == SIDE_OLD ? "old" : "new", notes->items[i]);
        }
    }
    return joined;
}

void diff_add_coverage(struct document *document, const struct changes *changes,
                       const struct gaps *gaps)
{
    static const struct table_column columns[] = {
        {.title = "Side", .key = "side", .flags = COLUMN_LEFT},
        {.title = "Recordings", .key = "recordings"},
        {.title = "Hosts", .key = "hosts"},
        {.title = "Unusable hosts", .key = "blind_hosts"},
        {.title = "Seconds", .key = "recorded_seconds"},
        {.title = "Samples", .key = "samples"},
        {.title = "Lost", .key = "lost_samples"},
        {.title = "No symbol", .key = "unsymbolized_percent"},
        {.title = "Simulated", .key = "simulated"},
        {.title = "Not judged", .key = "unjudged_percent"},
    };
    struct coverage overall = changes->sides[SIDE_NEW]->coverage;

    overall.notes = join_notes(document, changes);
    coverage_add_envelope(document, &overall, gaps);

    struct section *group = document_add_group(
        document, &document->root,
        STYLE(.title = "Coverage", .flags = SECTION_INDENTED, .only = FOR_PEOPLE | FORMAT_JSON));
    struct table *table = document_add_table(
        document, group, STYLE(.key = "sides", .flags = SECTION_COMPACT), SHAPE(columns, 0));

    for (enum side side = 0; side < SIDE_COUNT; side++) {
        const struct coverage *coverage = &changes->sides[side]->coverage;

        document_add_row(
            document, table,
            (struct value[]){
                value_text(side == SIDE_OLD ? "old" : "new"),
                value_count(coverage->recordings),
                value_count(coverage->hosts.count),
                value_count(coverage->blind_hosts),
                value_real(timestamp_seconds(coverage->recorded_ns), 2),
                value_count(coverage->samples),
                value_count(coverage->lost_samples),
                value_share((double)coverage->unsymbolized_samples, (double)coverage->samples, 1),
                value_bool(coverage->simulated_recordings > 0),
                value_percent(100 * coverage->unjudged.share, 1),
            });
    }
    suggestion_add_legend(
        document, group,
        "No symbol is a part of the side's samples, and Not judged of its CPU time.");
    coverage_add_notes(document, group, overall.notes);
    for (size_t i = 0; i < gaps->lines.count; i++) {
        document_add_paragraph(document, group,
                               STYLE(.flags = SECTION_BULLET, .tone = TONE_WARNING),
                               "Missing on the %s", gaps->lines.items[i]);
    }
}
