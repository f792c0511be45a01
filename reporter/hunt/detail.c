#include "reporter/hunt/detail.h"

#include <inttypes.h>
#include <string.h>

#include "common/util/text.h"
#include "reporter/hunt/advice.h"
#include "reporter/hunt/byte_map.h"
#include "reporter/hunt/spread.h"
#include "reporter/hunt/wording.h"

enum {
    HOSTS_NAMED_INLINE = 3
};

struct detail_limits {
    size_t lines;
    size_t fields;
    size_t code_per_field;
    size_t hosts;
    bool folds_repeats;
};

static const struct detail_limits limits_by_depth[] = {
    [DETAIL_BRIEF] = {.lines = 1, .fields = 12, .code_per_field = 2, .folds_repeats = true},
    [DETAIL_PAGE] = {.lines = 3, .fields = 64, .code_per_field = 6, .hosts = 8},
    [DETAIL_FULL] = {.lines = 64, .fields = SIZE_MAX, .code_per_field = SIZE_MAX, .hosts = 20},
};

struct teller {
    struct document *document;
    struct section *group;
    const struct findings *findings;
    const struct finding *finding;
    const struct detail_limits *limits;
    bool inferred;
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

static const char *describe_cost(const struct teller *teller, const struct latencies *latencies)
{
    struct document *document = teller->document;
    const struct finding *finding = teller->finding;
    CLEANUP(buffer_release) struct buffer text = {0};

    if (teller->inferred) {
        return document_printf(document, "%s of sampled CPU time, inferred from %s on the timer",
                               wording_percent(document, finding->share),
                               wording_counted(document, finding->contention, "stall"));
    }
    uint64_t remote = min_u64(finding->remote_contention, finding->contention);
    buffer_printf(&text, "%s of contended latency, from %s (%s local, %s remote)",
                  wording_percent(document, finding->share),
                  wording_counted(document, finding->contention, "load"),
                  wording_counted(document, finding->contention - remote, ""),
                  wording_counted(document, remote, ""));
    if (latencies->samples) {
        buffer_printf(&text, "; median %" PRIu64 " cycles", latencies_quantile(latencies, 0.5));
    }
    return document_copy(document, &text);
}

static const char *describe_hosts(const struct teller *teller)
{
    struct document *document = teller->document;
    const struct finding *finding = teller->finding;
    struct host_burdens worst =
        spread_worst_hosts(document, teller->findings, finding, HOSTS_NAMED_INLINE);
    CLEANUP(buffer_release) struct buffer text = {0};

    buffer_printf(&text, "%s of %s", wording_counted(document, finding->host_count, ""),
                  wording_counted(document, finding_hosts_seen(teller->findings, finding), ""));
    if (worst.count == 1) {
        buffer_printf(&text, ": %s", worst.items[0].name);
        return document_copy(document, &text);
    }
    for (size_t i = 0; i < worst.count; i++) {
        buffer_printf(&text, "%s%s (%s%s)", i ? ", " : "; worst ", worst.items[i].name,
                      wording_percent(document, worst.items[i].part_of_finding),
                      i ? "" : " of its cost");
    }
    return document_copy(document, &text);
}

static void add_summary(const struct teller *teller, const struct latencies *latencies,
                        struct field_uses fields)
{
    struct document *document = teller->document;
    const struct finding *finding = teller->finding;
    struct section *facts =
        document_add_facts(document, teller->group, STYLE(.flags = SECTION_COMPACT));

    document_add_fact(document, facts, "Id", NULL, value_text(finding->id.text));
    document_add_fact(document, facts, "Cost", NULL, value_text(describe_cost(teller, latencies)));
    document_add_fact(document, facts, "Hosts", NULL, value_text(describe_hosts(teller)));
    if (finding->suppressed_by) {
        document_add_fact(document, facts, "Suppressed", NULL, value_text(finding->suppressed_by));
    }
    document_add_fact(document, facts, "Names", NULL,
                      value_text(wording_naming(document, teller->findings, finding, fields)));
    document_add_paragraph(document, teller->group, NO_STYLE, "%s",
                           wording_evidence(document, finding));
}

static const char *describe_code_place(const struct teller *teller, const struct code_use *code)
{
    CLEANUP(buffer_release) struct buffer text = {0};
    struct value callers = field_callers(teller->document, teller->findings->profile, code);

    if (code->source) {
        buffer_append_text(&text, code->source);
    } else if (code->function && strcmp(code->dso, teller->finding->dso) != 0 &&
               !text_starts_with(code->function, code->dso)) {
        buffer_append_text(&text, code->dso);
    }
    for (size_t i = 0; i < callers.length; i++) {
        const char *lead = text.size ? ", called from " : "called from ";

        buffer_printf(&text, "%s%s", i ? " < " : lead, callers.items[i].text);
    }
    return document_copy(teller->document, &text);
}

static void add_code_row(const struct teller *teller, struct table *table,
                         const struct code_use *code)
{
    const struct use_counts *counts = &code->counts;
    const char *both = counts->reads ? "reads and writes" : "writes";

    document_add_row(
        teller->document, table,
        (struct value[]){
            value_absent(),
            value_text(document_printf(teller->document, "  %s",
                                       code->function ? code->function : "(other code)")),
            value_text(document_printf(teller->document, "  %s", counts->writes ? both : "reads")),
            value_count(counts->contention),
            value_count(counts->reads),
            value_count(counts->writes),
            value_text(describe_code_place(teller, code)),
        });
}

/* Stores are never contended loads, so the busiest writer may come late: it is always shown. */
static void add_code_rows(const struct teller *teller, struct table *table,
                          const struct field_use *field)
{
    size_t shown = min_u64(field->code_count, teller->limits->code_per_field);
    size_t writer = 0;

    for (size_t i = 1; i < field->code_count; i++) {
        if (field->code[i].function &&
            field->code[i].counts.writes > field->code[writer].counts.writes) {
            writer = i;
        }
    }
    for (size_t i = 0; i < shown; i++) {
        add_code_row(teller, table, &field->code[i + 1 == shown && writer > i ? writer : i]);
    }
}

static const char *describe_declaration(const struct teller *teller, const struct field_use *field)
{
    const struct profile *profile = teller->findings->profile;
    const char *place = field_declaration(teller->document, profile, field);
    const char *type = field->member ? profile_text(profile, field->member->field_type) : "";

    return document_printf(teller->document, "%s%s%s", place ? place : "",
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

static void add_field_table(const struct teller *teller, struct field_uses fields)
{
    struct document *document = teller->document;
    struct table_shape shape =
        teller->inferred ? SHAPE(inferred_field_columns, 0) : SHAPE(measured_field_columns, 0);
    AUTO_ARRAY ARRAY_OF(const struct field_use *) chosen = {0};

    for (size_t i = 0; i < fields.count; i++) {
        document->failed |= !ARRAY_PUSH(&chosen, &fields.items[i]);
    }
    ARRAY_SORT(&chosen, compare_busiest);
    chosen.count = min_u64(chosen.count, teller->limits->fields);
    ARRAY_SORT(&chosen, compare_places);

    struct table *table = document_add_table(document, teller->group, NO_STYLE, shape);
    bool several_holders =
        fields.count && fields.items[0].holder != fields.items[fields.count - 1].holder;
    shape.flags = TABLE_ALIGNED;
    for (size_t i = 0; i < chosen.count; i++) {
        const struct field_use *field = chosen.items[i];
        bool repeats =
            teller->limits->folds_repeats && i > 0 && has_same_code(field, chosen.items[i - 1]);
        const char *source = repeats ? "same code as above" : describe_declaration(teller, field);
        struct table_row *row =
            document_add_row(document, table,
                             (struct value[]){
                                 value_count(several_holders ? field->line_offset : field->offset),
                                 value_text(field->label),
                                 value_text(wording_use(document, field)),
                                 value_count(field->counts.contention),
                                 value_count(field->counts.reads),
                                 value_count(field->counts.writes),
                                 value_text(source),
                             });

        if (row) {
            row->tone = TONE_STRONG;
        }
        if (!repeats) {
            add_code_rows(teller, document_add_child_table(document, row, NULL, 0, shape), field);
        }
    }
    if (chosen.count < fields.count) {
        document_add_paragraph(
            document, teller->group, STYLE(.flags = SECTION_COMPACT, .tone = TONE_FAINT), "And %s.",
            wording_counted(document, fields.count - chosen.count, "quieter field"));
    }
}

static void add_line_story(const struct teller *teller, const struct finding_line *line)
{
    struct document *document = teller->document;
    const struct finding *finding = teller->finding;
    const struct line_row *row = findings_line(teller->findings, line->line);
    struct field_uses fields = fields_of(document, teller->findings, finding, line, 1);
    bool presumed;
    const struct line_picture *picture = byte_map_for_people(
        document, byte_map_of(document, teller->findings, finding, line->line, fields), &presumed);
    const char *title = NULL;

    if (finding->line_count > 1) {
        title = document_printf(
            document, "Line %zu of %s, by cost: %s of the finding, %s",
            (size_t)(line - finding->lines) + 1, wording_counted(document, finding->line_count, ""),
            wording_percent(document, finding->share > 0 ? line->share / finding->share : 0),
            wording_verdict(verdict_conclude(&row->judged).verdict));
    }
    if (picture) {
        document_add_picture(document, teller->group, STYLE(.title = title), picture);
    }
    if (line_is_crowded(row)) {
        document_add_paragraph(document, teller->group, STYLE(.flags = SECTION_COMPACT),
                               "One object is drawn. Others of its type lie in the same line.");
    }
    if (presumed) {
        document_add_paragraph(document, teller->group,
                               STYLE(.flags = SECTION_COMPACT, .tone = TONE_FAINT),
                               "Accesses of unknown width are drawn up to the next word.");
    }
    add_field_table(teller, fields);
}

static void add_line_stories(const struct teller *teller, const struct finding_line *const *telling,
                             size_t telling_count)
{
    const struct finding *finding = teller->finding;
    size_t shown = telling_count;

    for (size_t i = 0; i < telling_count; i++) {
        add_line_story(teller, telling[i]);
    }
    for (size_t i = 0; i < finding->line_count && shown < teller->limits->lines; i++) {
        const struct finding_line *line = &finding->lines[i];

        if (line != telling[0] && line != telling[telling_count - 1]) {
            add_line_story(teller, line);
            shown++;
        }
    }
}

static void add_advice(const struct teller *teller)
{
    struct advice advice = advice_make(teller->document, teller->findings, teller->finding);
    struct section *steps =
        document_add_group(teller->document, teller->group, STYLE(.title = "Advice"));

    for (size_t i = 0; i < advice.count; i++) {
        document_add_paragraph(teller->document, steps,
                               STYLE(.flags = SECTION_BULLET | SECTION_COMPACT), "%s",
                               advice.steps[i]);
    }
}

static void add_host_table(const struct teller *teller)
{
    static const struct table_column columns[] = {
        {.title = "Host", .flags = COLUMN_LEFT},
        {.title = "Of this finding", .flags = COLUMN_BAR},
        {.title = "Of the host's contention"},
        {.title = "Samples"},
    };
    struct document *document = teller->document;
    struct host_burdens worst =
        spread_worst_hosts(document, teller->findings, teller->finding, teller->limits->hosts);
    struct table *table = document_add_table(document, teller->group, STYLE(.title = "Worst hosts"),
                                             SHAPE(columns, 0));

    for (size_t i = 0; i < worst.count; i++) {
        document_add_row(document, table,
                         (struct value[]){
                             value_text(worst.items[i].name),
                             value_percent(100 * worst.items[i].part_of_finding, 1),
                             value_percent(100 * worst.items[i].part_of_host, 1),
                             value_count(worst.items[i].contention),
                         });
    }
}

void detail_add(struct document *document, struct section *group, const struct findings *findings,
                const struct finding *finding, enum detail_depth depth)
{
    const struct teller teller = {
        .document = document,
        .group = group,
        .findings = findings,
        .finding = finding,
        .limits = &limits_by_depth[depth],
        .inferred = finding->evidence == EVIDENCE_INFERRED,
    };
    const struct finding_line *telling[TELLING_LINE_LIMIT];
    size_t telling_count = advice_choose_lines(findings, finding, telling);
    struct latencies latencies;

    latencies_of(findings, finding, &latencies);
    add_summary(&teller, &latencies, fields_of(document, findings, finding, telling[0], 1));
    add_line_stories(&teller, telling, telling_count);
    add_advice(&teller);
    if (depth == DETAIL_BRIEF) {
        return;
    }
    if (findings->coverage.hosts.count > 1) {
        add_host_table(&teller);
    }
    const struct histogram *histogram = latencies_histogram(document, &latencies);
    if (histogram) {
        document_add_histogram(document, group, STYLE(.title = "Latency of its contended loads"),
                               histogram);
    }
}
