#include "reporter/hunt/detail.h"

#include <inttypes.h>
#include <string.h>

#include "common/util/text.h"
#include "reporter/hunt/breakdown.h"
#include "reporter/hunt/byte_map.h"
#include "reporter/hunt/code_use.h"
#include "reporter/hunt/finding_facts.h"
#include "reporter/hunt/wording.h"
#include "reporter/hunt/worth.h"
#include "reporter/model/suggestion.h"

enum {
    HOSTS_NAMED_INLINE = 3,
    FORMER_IDS_SHOWN = 3,
    FORMER_ANCHOR_LIMIT = 16,
};

struct detail_limits {
    size_t lines;
    size_t fields;
    size_t code_per_field;
    size_t hosts;
    size_t builds;
    size_t services;
    size_t threads_per_field;
    bool folds_repeats;
    bool shows_chains;
};

static const struct detail_limits limits_by_depth[] = {
    [DETAIL_BRIEF] = {.lines = 1,
                      .fields = 12,
                      .code_per_field = 2,
                      .builds = 5,
                      .services = 5,
                      .threads_per_field = 3,
                      .folds_repeats = true},
    [DETAIL_PAGE] = {.lines = 3,
                     .fields = 64,
                     .code_per_field = 6,
                     .threads_per_field = 6,
                     .hosts = 8,
                     .builds = 12,
                     .services = 12},
    [DETAIL_WITHOUT_BREAKDOWNS] = {.lines = 4,
                                   .fields = SIZE_MAX,
                                   .code_per_field = SIZE_MAX,
                                   .threads_per_field = 16,
                                   .shows_chains = true},
    [DETAIL_FULL] = {.lines = 64,
                     .fields = SIZE_MAX,
                     .code_per_field = SIZE_MAX,
                     .hosts = 20,
                     .builds = SIZE_MAX,
                     .services = SIZE_MAX,
                     .threads_per_field = 16,
                     .shows_chains = true},
};

struct detail_writer {
    struct document *document;
    struct section *group;
    const struct finding_facts *facts;
    const struct detail_limits *limits;
};

static const struct table_column measured_field_columns[] = {
    {.title = "Offset"},
    {.title = "Field and code", .flags = COLUMN_LEFT, .max_width = 48},
    {.title = "Use", .flags = COLUMN_LEFT},
    {.title = "Contended"},
    {.title = "Reads"},
    {.title = "Writes"},
    {.title = "Source", .flags = COLUMN_LEFT},
};

static const struct table_column inferred_field_columns[] = {
    {.title = "Offset"},
    {.title = "Field and code", .flags = COLUMN_LEFT, .max_width = 48},
    {.title = "Use", .flags = COLUMN_LEFT},
    {.title = "Stalls"},
    {.title = "Reads"},
    {.title = "Writes"},
    {.title = "Source", .flags = COLUMN_LEFT},
};

static const char *describe_cost(struct document *document, const struct finding_facts *facts)
{
    const struct finding *finding = facts->finding;
    CLEANUP(buffer_release) struct buffer text = {0};

    if (finding->evidence == EVIDENCE_INFERRED) {
        return document_printf(document, "%s of sampled CPU time, inferred from %s on the timer",
                               wording_percent(document, finding->share),
                               wording_counted(document, facts->stalls, "stall"));
    }
    buffer_printf(&text, "%s of contended latency, from %s (%s local, %s remote)",
                  wording_percent(document, finding->share),
                  wording_counted(document, finding->contention, "load"),
                  text_grouped(facts->local_loads).text, text_grouped(facts->remote_loads).text);
    if (facts->latencies.samples) {
        buffer_printf(&text, "; median %" PRIu64 " cycles", facts->median_cycles);
    }
    return document_copy(document, &text);
}

static const char *describe_hosts(struct document *document, const struct finding_facts *facts)
{
    struct host_burdens worst = facts->worst_hosts;
    CLEANUP(buffer_release) struct buffer text = {0};

    buffer_printf(&text, "%s of %s", text_grouped(facts->finding->host_count).text,
                  text_grouped(facts->hosts_seen).text);
    if (worst.count == 1) {
        buffer_printf(&text, ": %s", worst.items[0].name);
        return document_copy(document, &text);
    }
    for (size_t i = 0; i < min_u64(worst.count, HOSTS_NAMED_INLINE); i++) {
        buffer_printf(&text, "%s%s (%s%s)", i ? ", " : "; worst ", worst.items[i].name,
                      wording_percent(document, worst.items[i].part_of_finding),
                      i ? "" : " of its cost");
    }
    return document_copy(document, &text);
}

static const char *describe_id(struct document *document, const struct finding *finding)
{
    CLEANUP(buffer_release) struct buffer text = {0};
    size_t shown = min_u64(finding->former_count, FORMER_IDS_SHOWN);

    buffer_append_text(&text, finding->id.text);
    for (size_t i = 0; i < shown; i++) {
        buffer_printf(&text, "%s%s", i ? ", " : " (formerly ", finding->formers[i].id.text);
    }
    if (shown < finding->former_count) {
        buffer_printf(&text, " and %zu more", finding->former_count - shown);
    }
    buffer_append_text(&text, shown ? ")" : "");
    return document_copy(document, &text);
}

static void add_summary(struct document *document, struct section *group,
                        const struct finding_facts *facts, enum detail_depth depth)
{
    const struct finding *finding = facts->finding;
    const char *worth = worth_words(document, finding);
    const char *build = depth == DETAIL_BRIEF ? NULL : breakdown_sole_build(document, facts);
    struct section *block = document_add_facts(document, group, STYLE(.flags = SECTION_COMPACT));

    document_add_fact(document, block, "Id", NULL, value_text(describe_id(document, finding)));
    document_add_fact(document, block, "Cost", NULL, value_text(describe_cost(document, facts)));
    if (worth) {
        document_add_fact(document, block, "Worth", NULL, value_text(worth));
    }
    document_add_fact(document, block, "Hosts", NULL, value_text(describe_hosts(document, facts)));
    if (build) {
        document_add_fact(document, block, "Build", NULL, value_text(build));
    }
    if (finding->suppressed_by) {
        document_add_fact(document, block, "Suppressed", NULL, value_text(finding->suppressed_by));
    }
    document_add_fact(document, block, "Names", NULL, value_text(facts->naming));
    document_add_paragraph(document, group, NO_STYLE, "%s", wording_evidence(document, finding));
}

static const char *describe_code_place(const struct detail_writer *writer,
                                       const struct code_use *code)
{
    CLEANUP(buffer_release) struct buffer text = {0};
    struct value callers = code_use_callers(writer->document, writer->facts->profile, code);

    if (code->source) {
        buffer_append_text(&text, code->source);
    } else if (code->function && strcmp(code->dso, writer->facts->finding->dso) != 0 &&
               !text_starts_with(code->function, code->dso)) {
        buffer_append_text(&text, code->dso);
    }
    for (size_t i = 0; i < callers.length; i++) {
        const char *lead = text.size ? ", called from " : "called from ";

        buffer_printf(&text, "%s%s", i ? " < " : lead, callers.items[i].text);
    }
    return document_copy(writer->document, &text);
}

static void add_note_row(struct document *document, struct table *table, const char *name,
                         const char *source)
{
    const struct value none = value_absent();

    document_add_toned_row(
        document, table, TONE_FAINT,
        (struct value[]){none, value_text(name), none, none, none, none, value_text(source)});
}

static void add_chain_rows(struct document *document, struct table *table, const char *chain)
{
    struct chain_frame frame;

    for (const char *lead = "at"; code_use_next_frame(document, &chain, &frame); lead = "in") {
        add_note_row(document, table, document_printf(document, "    %s %s", lead, frame.function),
                     frame.source ? frame.source : "");
    }
}

/* Where no thread has a name of its own, they all have the program's, which tells nothing. */
static bool has_thread_names(const struct finding *finding, const struct field_use *field)
{
    return field->thread_count > 1 ||
           (field->thread_count == 1 && !text_starts_with(finding->dso, field->threads->name));
}

static void add_thread_row(const struct detail_writer *writer, struct table *table,
                           const struct field_use *field)
{
    CLEANUP(buffer_release) struct buffer text = {0};
    size_t shown = min_u64(field->thread_count, writer->limits->threads_per_field);

    if (!has_thread_names(writer->facts->finding, field)) {
        return;
    }
    for (size_t i = 0; i < shown; i++) {
        buffer_printf(&text, "%s%s%s", i ? ", " : "", field->threads[i].name,
                      field->threads[i].writes ? " (writes)" : "");
    }
    if (shown < field->thread_count) {
        buffer_printf(&text, " and %zu more", field->thread_count - shown);
    }
    add_note_row(writer->document, table, "  threads", document_copy(writer->document, &text));
}

static void add_code_row(const struct detail_writer *writer, struct table *table,
                         const struct code_use *code)
{
    const struct use_counts *counts = &code->counts;
    const char *both = counts->reads ? "reads and writes" : "writes";

    document_add_row(writer->document, table,
                     (struct value[]){
                         value_absent(),
                         DOCUMENT_TEXT(writer->document, "  %s",
                                       code->function ? code->function : "(other code)"),
                         DOCUMENT_TEXT(writer->document, "  %s", counts->writes ? both : "reads"),
                         value_count(counts->contention),
                         value_count(counts->reads),
                         value_count(counts->writes),
                         value_text(describe_code_place(writer, code)),
                     });
    if (writer->limits->shows_chains) {
        add_chain_rows(writer->document, table, code->chain);
    }
}

/* Stores are never contended loads, so the busiest writer may come late: it is always shown. */
static void add_code_rows(const struct detail_writer *writer, struct table *table,
                          const struct field_use *field)
{
    size_t shown = min_u64(field->code_count, writer->limits->code_per_field);
    size_t busiest = 0;

    for (size_t i = 1; i < field->code_count; i++) {
        if (field->code[i].function &&
            field->code[i].counts.writes > field->code[busiest].counts.writes) {
            busiest = i;
        }
    }
    for (size_t i = 0; i < shown; i++) {
        add_code_row(writer, table, &field->code[i + 1 == shown && busiest > i ? busiest : i]);
    }
}

static const char *describe_declaration(const struct detail_writer *writer,
                                        const struct field_use *field)
{
    const struct profile *profile = writer->facts->profile;
    const char *place = field_use_declaration(writer->document, profile, field);
    const char *type = field->member ? profile_text(profile, field->member->field_type) : "";

    return document_printf(writer->document, "%s%s%s", place ? place : "",
                           place && *type ? ", " : "", type);
}

static int compare_busiest(const void *left, const void *right)
{
    const struct field_use *const *a = left;
    const struct field_use *const *b = right;
    int order = use_counts_compare(&(*a)->counts, &(*b)->counts);

    return order ? order : (*a > *b) - (*a < *b);
}

static int compare_places(const void *left, const void *right)
{
    const struct field_use *const *a = left;
    const struct field_use *const *b = right;
    int order =
        (*a)->holder == (*b)->holder ? 0 : compare_u64((*a)->line_offset, (*b)->line_offset);

    return order ? order : (*a > *b) - (*a < *b);
}

static bool same_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

/* The elements of an array have the same code, which a brief report shows once. */
static bool has_same_code(const struct field_use *a, const struct field_use *b)
{
    bool same = a->code_count == b->code_count;

    for (size_t i = 0; same && i < a->code_count; i++) {
        same = same_text(a->code[i].function, b->code[i].function) &&
               same_text(a->code[i].source, b->code[i].source) &&
               a->code[i].callers == b->code[i].callers;
    }
    return same;
}

static void add_field_table(const struct detail_writer *writer, struct field_uses fields)
{
    struct document *document = writer->document;
    struct table_shape shape = writer->facts->finding->evidence == EVIDENCE_INFERRED
                                   ? SHAPE(inferred_field_columns, 0)
                                   : SHAPE(measured_field_columns, 0);
    AUTO_ARRAY ARRAY_OF(const struct field_use *) chosen = {0};

    for (size_t i = 0; i < fields.count; i++) {
        document->failed |= !ARRAY_PUSH(&chosen, &fields.items[i]);
    }
    ARRAY_SORT(&chosen, compare_busiest);
    chosen.count = min_u64(chosen.count, writer->limits->fields);
    ARRAY_SORT(&chosen, compare_places);

    struct table *table = document_add_table(document, writer->group, NO_STYLE, shape);
    bool several_holders =
        fields.count && fields.items[0].holder != fields.items[fields.count - 1].holder;
    shape.flags = TABLE_ALIGNED;
    for (size_t i = 0; i < chosen.count; i++) {
        const struct field_use *field = chosen.items[i];
        bool repeats =
            writer->limits->folds_repeats && i > 0 && has_same_code(field, chosen.items[i - 1]);
        const char *source = repeats ? "same code as above" : describe_declaration(writer, field);
        struct table_row *row = document_add_toned_row(
            document, table, TONE_STRONG,
            (struct value[]){
                value_count(several_holders ? field->line_offset : field->offset),
                value_text(field->label),
                value_text(wording_use(document, field)),
                value_count(field->counts.contention),
                value_count(field->counts.reads),
                value_count(field->counts.writes),
                value_text(source),
            });

        if (repeats && !has_thread_names(writer->facts->finding, field)) {
            continue;
        }
        struct table *below = document_add_child_table(document, row, NULL, 0, shape);
        if (!repeats) {
            add_code_rows(writer, below, field);
        }
        add_thread_row(writer, below, field);
    }
    if (chosen.count < fields.count) {
        document_add_paragraph(
            document, writer->group, STYLE(.flags = SECTION_COMPACT, .tone = TONE_FAINT), "And %s.",
            wording_counted(document, fields.count - chosen.count, "quieter field"));
    }
}

static void add_line(const struct detail_writer *writer, const struct line_facts *line)
{
    struct document *document = writer->document;
    const struct finding *finding = writer->facts->finding;
    bool presumed;
    const struct line_picture *picture = byte_map_for_people(document, line->picture, &presumed);
    const char *title = NULL;

    if (finding->line_count > 1) {
        title = document_printf(
            document, "Line %zu of %s, by cost: %s of the finding, %s", line->rank,
            text_grouped(finding->line_count).text,
            wording_percent(document, finding->share > 0 ? line->share / finding->share : 0),
            wording_verdict(line->verdict));
    }
    if (picture) {
        document_add_picture(document, writer->group, STYLE(.title = title), picture);
    }
    if (line->is_crowded) {
        document_add_paragraph(document, writer->group, STYLE(.flags = SECTION_COMPACT),
                               "One object is drawn. Others of its type lie in the same line.");
    }
    if (presumed) {
        document_add_paragraph(document, writer->group,
                               STYLE(.flags = SECTION_COMPACT, .tone = TONE_FAINT),
                               "Accesses of unknown width are drawn up to the next word.");
    }
    add_field_table(writer, line->fields);
}

static void add_advice(struct document *document, struct section *group,
                       const struct advice *advice)
{
    struct section *steps = document_add_group(document, group, STYLE(.title = "Advice"));

    for (size_t i = 0; i < advice->count; i++) {
        document_add_paragraph(document, steps, STYLE(.flags = SECTION_BULLET | SECTION_COMPACT),
                               "%s", advice->steps[i]);
    }
}

static bool advice_mentions(const struct advice *advice, const char *option)
{
    for (size_t i = 0; i < advice->count; i++) {
        if (strstr(advice->steps[i], option)) {
            return true;
        }
    }
    return false;
}

/* What the card counts without showing, and what its prose names by an option alone. */
static void add_commands(struct document *document, struct section *group,
                         const struct finding_facts *facts)
{
    const struct finding *finding = facts->finding;
    const char *naming = facts->naming ? facts->naming : "";
    const struct {
        bool applies;
        const char *command;
        const char *options;
    } steps[] = {
        {true, "hunt", document_printf(document, "--explain %s --all", finding->id.text)},
        {finding_is_sharing(finding) && finding->conclusion.verdict != VERDICT_TRUE_SHARING, "fix",
         document_printf(document, "--finding %s", finding->id.text)},
        {advice_mentions(&facts->advice, "--double-cl"), "hunt", "--double-cl"},
        {strstr(naming, "--buildid-dir") != NULL, "hunt", "--buildid-dir DIR"},
        {strstr(naming, "--vmlinux") != NULL, "hunt", "--vmlinux FILE"},
    };

    if (!document->origin.sources) {
        return;
    }
    struct section *lines = document_add_verbatim(
        document, group,
        STYLE(.title = "In a terminal", .flags = SECTION_COMMAND, .only = FORMAT_HTML));
    for (size_t i = 0; i < LENGTH_OF(steps); i++) {
        if (steps[i].applies) {
            document_add_line(document, lines, "%s",
                              suggestion_command(document, steps[i].command, steps[i].options));
        }
    }
}

static struct section *add_titled(struct document *document, struct section *group,
                                  const char *title)
{
    return document_add_group(document, group, STYLE(.title = title));
}

static void add_breakdowns(struct document *document, struct section *group,
                           const struct finding_facts *facts, const struct detail_limits *limits)
{
    if (limits->services && facts->finding->worth.service_count > 1) {
        breakdown_add_services(document, add_titled(document, group, "Services"), facts->finding,
                               limits->services);
    }
    if (limits->builds && facts->builds.count > 1) {
        breakdown_add_builds(document, add_titled(document, group, "Builds"), facts,
                             limits->builds);
    }
    if (limits->hosts && facts->in_fleet) {
        breakdown_add_hosts(document, add_titled(document, group, "Worst hosts"), facts);
    }
}

/* A group with an anchor for each former id, so that old links still lead here. */
static struct section *add_former_anchors(struct document *document, struct section *group,
                                          const struct finding *finding)
{
    for (size_t i = 0; i < min_u64(finding->former_count, FORMER_ANCHOR_LIMIT); i++) {
        if (finding->formers[i].is_heir) {
            group =
                document_add_group(document, group, STYLE(.anchor = finding->formers[i].id.text));
        }
    }
    return group;
}

void detail_add(struct document *document, struct section *group, const struct findings *findings,
                const struct finding *finding, enum detail_depth depth)
{
    const struct detail_limits *limits = &limits_by_depth[min_u64(depth, DETAIL_FULL)];
    const struct facts_request request = {
        .hosts = depth == DETAIL_EVERY_HOST ? SIZE_MAX : max_u64(limits->hosts, HOSTS_NAMED_INLINE),
        .lines = limits->lines,
        .typical_lines_first = true,
        .advice = true,
        .builds = true,
    };
    struct finding_facts facts;

    finding_facts_gather(document, findings, finding, request, &facts);
    add_summary(document, add_former_anchors(document, group, finding), &facts, depth);
    for (size_t i = 0; i < facts.line_count; i++) {
        add_line(&(struct detail_writer){document, group, &facts, limits}, &facts.lines[i]);
    }
    if (facts.line_count < finding->line_count && depth != DETAIL_BRIEF) {
        document_add_paragraph(
            document, group, STYLE(.tone = TONE_FAINT), "And %s.",
            wording_counted(document, finding->line_count - facts.line_count, "cheaper line"));
    }
    add_advice(document, group, &facts.advice);
    add_breakdowns(document, group, &facts, limits);

    const struct histogram *histogram =
        depth == DETAIL_BRIEF ? NULL : latencies_histogram(document, &facts.latencies);
    if (histogram) {
        document_add_histogram(document, group, STYLE(.title = "Latency of its contended loads"),
                               histogram);
    }
    add_commands(document, group, &facts);
}
