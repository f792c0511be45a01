#include "reporter/fix/view.h"

#include <string.h>

#include "reporter/fix/layout_view.h"
#include "reporter/fix/patch/patch.h"
#include "reporter/fix/proposal_words.h"
#include "reporter/hunt/advice.h"
#include "reporter/hunt/view.h"
#include "reporter/hunt/wording.h"
#include "reporter/model/suggestion.h"

/* A finding with less gets a fix only when it is asked for. */
#define NOTABLE_SHARE 0.01

#define IN_SHARED_FILE "it lives in a shared file, whose layout other programs depend on"

struct fix_writer {
    struct document *document;
    const struct findings *findings;
    const struct fix_options *options;
    struct fix_patch *output;
    struct patch patch;
    struct section *part; /* for people */
    struct table *rows;   /* for programs */
    size_t count;
};

/* One proposal, or a finding that has none. */
struct fix {
    const struct finding *finding;
    const struct proposal *proposal; /* or NULL */
    const char *subject;             /* or NULL */
    const char *edit;
    double true_share;
    struct patch_result patched;
};

static const struct table_column columns[] = {
    {.key = "id"},
    {.key = "object"},
    {.key = "dso"},
    {.key = "type"},
    {.key = "language"},
    {.key = "bytes_before"},
    {.key = "bytes_after"},
    {.key = "removed_share"},
    {.key = "true_share"},
    {.key = "edit"},
    {.key = "layout", .only = FORMAT_JSON},
    {.key = "layout_before", .only = FORMAT_JSON},
    {.key = "patch"},
    {.key = "reason"},
    {.key = "warnings"},
};

void fix_patch_release(struct fix_patch *patch)
{
    buffer_release(&patch->diff);
    free(patch->notes.items);
}

/* The JVM's own layout cannot be foretold. */
static bool has_new_layout(const struct proposal *proposal)
{
    return proposal && proposal->kind == PROPOSAL_LAYOUT && proposal->chosen.removed_share > 0 &&
           proposal->shape->language->spacing != LANGUAGE_ASKS_RUNTIME;
}

/* What the type, or the variables together, take before and after; 0 where that is unknown. */
static void measure(const struct proposal *proposal, uint64_t *before, uint64_t *after)
{
    *before = proposal && proposal->kind == PROPOSAL_LAYOUT ? proposal->now.bytes : 0;
    *after = has_new_layout(proposal) ? proposal->chosen.layout.bytes : 0;
    for (size_t i = 0; proposal && i < proposal->variables.count; i++) {
        *before += proposal->variables.items[i]->bytes;
        *after += layout_round_up(proposal->variables.items[i]->bytes, proposal->line_bytes);
    }
}

static void add_row(const struct fix_writer *writer, const struct fix *fix)
{
    struct document *document = writer->document;
    const struct proposal *proposal = fix->proposal;
    const struct language *language = proposal ? proposal_language(proposal) : NULL;
    uint64_t before;
    uint64_t after;

    measure(proposal, &before, &after);
    document_add_row(
        document, writer->rows,
        (struct value[]){
            value_text(fix->finding->id.text),
            value_text(fix->finding->object),
            value_text(fix->finding->dso),
            value_text(fix->subject),
            value_text(language ? language->name : NULL),
            value_known_count(before),
            value_known_count(after),
            proposal ? value_real(proposal_removed_share(proposal), 4) : value_unknown(),
            proposal || fix->true_share > 0 ? value_real(fix->true_share, 4) : value_unknown(),
            value_text(fix->edit),
            has_new_layout(proposal) ? layout_view_fields(document, &proposal->chosen.layout)
                                     : value_empty_list(),
            has_new_layout(proposal) ? layout_view_fields(document, &proposal->now)
                                     : value_empty_list(),
            value_text(fix->patched.diff),
            value_text(fix->patched.reason),
            document_text_list(document, fix->patched.warnings.items, fix->patched.warnings.count),
        });
}

/* A tab or a carriage return would be shown as an escape. */
static void add_diff(struct document *document, struct section *parent, const char *diff)
{
    struct section *lines = document_add_verbatim(document, parent, STYLE(.title = "Patch"));
    CLEANUP(buffer_release) struct buffer line = {0};

    for (; *diff; diff++) {
        if (*diff == '\n') {
            document_add_line(document, lines, "%s", buffer_text(&line));
            buffer_truncate(&line, 0);
        } else if (*diff == '\t') {
            buffer_append_text(&line, "    ");
        } else if (*diff != '\r') {
            buffer_append(&line, diff, 1);
        }
    }
    document->failed |= line.failed;
}

static void add_details(const struct fix_writer *writer, struct section *group,
                        const struct fix *fix)
{
    struct document *document = writer->document;
    const char *effect = fix->proposal ? proposal_words_effect(document, fix->proposal) : NULL;

    document_add_paragraph(document, group, NO_STYLE, "%s", fix->edit);
    if (effect) {
        document_add_paragraph(document, group, NO_STYLE,
                               "%s True sharing is %s of it, and remains in any layout.", effect,
                               wording_percent(document, fix->true_share));
    }
    if (has_new_layout(fix->proposal)) {
        layout_view_add(document, group, "Before", &fix->proposal->now);
        layout_view_add(document, group, "After", &fix->proposal->chosen.layout);
    }
    if (fix->patched.diff) {
        add_diff(document, group, fix->patched.diff);
    } else {
        document_add_paragraph(document, group, NO_STYLE, "No patch: %s.", fix->patched.reason);
    }
    for (size_t i = 0; i < fix->patched.warnings.count; i++) {
        document_add_paragraph(document, group,
                               STYLE(.flags = SECTION_BULLET | (i ? SECTION_COMPACT : 0U)), "%s",
                               fix->patched.warnings.items[i]);
    }
}

static void add_note(const struct fix_writer *writer, const char *note)
{
    writer->document->failed |= !ARRAY_PUSH(&writer->output->notes, note);
}

static void add_fix(const struct fix_writer *writer, struct section *group, const struct fix *fix)
{
    struct document *document = writer->document;
    const char *subject = fix->subject ? fix->subject : fix->finding->object;

    add_row(writer, fix);
    add_details(writer, group, fix);
    if (fix->patched.reason) {
        add_note(writer, document_printf(document, "no patch for %s: %s. %s", subject,
                                         fix->patched.reason, fix->edit));
    }
    for (size_t i = 0; i < fix->patched.warnings.count; i++) {
        add_note(writer,
                 document_printf(document, "%s: %s", subject, fix->patched.warnings.items[i]));
    }
}

static const char *explain_no_proposal(const struct finding *finding)
{
    if (finding->conclusion.verdict == VERDICT_TRUE_SHARING) {
        return "it is true sharing, which no layout removes";
    }
    if (finding->kind == LINE_SHARED_FILE) {
        return IN_SHARED_FILE;
    }
    return finding_is_sharing(finding)
               ? "the profile does not say which declarations collide; that takes debug "
                 "information, samples of both sides in one object, and a collector of this "
                 "version, which for a type larger than a cache line must have had the debug "
                 "information itself"
               : "no false sharing was established";
}

static void add_advice_alone(const struct fix_writer *writer, struct section *group, struct fix fix)
{
    CLEANUP(buffer_release) struct buffer text = {0};
    struct advice advice = advice_make(writer->document, writer->findings, fix.finding);

    for (size_t i = 0; i < advice.count; i++) {
        buffer_printf(&text, "%s%s", i ? " " : "", advice.steps[i]);
    }
    fix.edit = document_copy(writer->document, &text);
    fix.patched.reason = explain_no_proposal(fix.finding);
    add_fix(writer, group, &fix);
}

static void add_finding(struct fix_writer *writer, const struct finding *finding)
{
    CLEANUP(proposals_release) struct proposals proposals = {0};
    struct document *document = writer->document;
    struct section *group = document_add_group(
        document, writer->part,
        STYLE(.title = document_printf(document, "%zu. %s: %s, %s (%s)", ++writer->count,
                                       wording_title(document, finding),
                                       wording_verdict(finding->conclusion.verdict),
                                       wording_percent(document, finding->share), finding->id.text),
              .flags = SECTION_INDENTED, .anchor = finding->id.text,
              .tone = wording_verdict_tone(finding->conclusion.verdict)));

    if (!proposals_make(writer->findings, finding, writer->options->may_reorder, &proposals)) {
        document->failed = true;
        return;
    }
    struct fix fix = {.finding = finding, .true_share = proposals.true_share};
    if (proposals.list.count == 0) {
        add_advice_alone(writer, group, fix);
    }
    for (size_t i = 0; i < proposals.list.count; i++) {
        struct proposal *proposal = &proposals.list.items[i];

        if (finding->kind == LINE_SHARED_FILE) {
            fix.patched.reason = IN_SHARED_FILE;
        } else {
            fix.patched = patch_add(&writer->patch, proposal, finding->dso);
        }
        fix.proposal = proposal;
        fix.subject = proposal_words_subject(document, proposal);
        fix.edit =
            proposal_words_edit(document, proposal, advice_language(writer->findings, finding));
        add_fix(writer, group, &fix);
        free(TAKE(fix.patched.warnings.items));
    }
}

static bool is_false_sharing(const struct finding *finding)
{
    return finding_is_sharing(finding) && finding->conclusion.verdict != VERDICT_TRUE_SHARING;
}

static void add_remark(const struct fix_writer *writer, const char *remark)
{
    document_add_paragraph(writer->document, writer->part, NO_STYLE, "%s", remark);
    add_note(writer, remark);
}

static void add_notable_findings(struct fix_writer *writer)
{
    const struct findings *findings = writer->findings;
    struct document *document = writer->document;
    size_t passed_over = 0;

    for (size_t i = 0; i < findings->count; i++) {
        const struct finding *finding = &findings->items[i];
        bool is_notable = finding->share >= NOTABLE_SHARE && !finding->suppressed_by;

        if (is_false_sharing(finding) && (is_notable || writer->options->all)) {
            add_finding(writer, finding);
        } else {
            passed_over += is_false_sharing(finding);
        }
    }
    if (passed_over) {
        add_remark(writer,
                   document_printf(document, "Left out: %s, suppressed or under %s. See %s.",
                                   wording_counted(document, passed_over, "finding"),
                                   wording_percent(document, NOTABLE_SHARE),
                                   suggestion_in_prose(document, "fix", "--all")));
    } else if (writer->count == 0) {
        add_remark(writer, document_printf(document, "No finding is false sharing. %s",
                                           hunt_headline(document, findings)));
    }
}

static bool add_wanted_findings(struct fix_writer *writer, struct error *error)
{
    const string_list *wanted = &writer->options->wanted;
    AUTO_FREE bool *is_wanted = array_new(writer->findings->count, sizeof(*is_wanted));

    if (!is_wanted) {
        return failure_memory(error);
    }
    for (size_t i = 0; i < wanted->count; i++) {
        const struct finding *finding;

        if (!findings_choose(writer->findings, wanted->items[i], &finding, error)) {
            return false;
        }
        is_wanted[finding - writer->findings->items] = true;
    }
    for (size_t i = 0; i < writer->findings->count; i++) {
        if (is_wanted[i]) {
            add_finding(writer, &writer->findings->items[i]);
        }
    }
    return true;
}

bool fix_add_fixes(struct document *document, const struct findings *findings,
                   const struct fix_options *options, struct fix_patch *patch, struct error *error)
{
    struct fix_writer writer = {
        .document = document,
        .findings = findings,
        .options = options,
        .output = patch,
        .patch = {.document = document, .tree = options->tree},
        .part = document_add_group(document, &document->root,
                                   STYLE(.title = "Fixes", .anchor = "fixes", .only = FOR_PEOPLE)),
        .rows = document_add_table(document, &document->root,
                                   STYLE(.key = "fixes", .only = FOR_PROGRAMS), SHAPE(columns, 0)),
    };
    bool added = add_wanted_findings(&writer, error);

    if (options->wanted.count == 0) {
        add_notable_findings(&writer);
    }
    if (writer.count) {
        document_add_paragraph(document, writer.part, STYLE(.tone = TONE_FAINT),
                               "Less contention need not make the program faster: measure it.");
    }
    if (!document->failed) {
        diff_append(&patch->diff, writer.patch.edits.items, writer.patch.edits.count);
    }
    patch_release(&writer.patch);
    return added && document_check(document, error) && buffer_check(&patch->diff, error);
}
