#include "reporter/hunt/record.h"

#include "reporter/hunt/advice.h"
#include "reporter/hunt/byte_map.h"
#include "reporter/hunt/spread.h"
#include "reporter/hunt/wording.h"

enum {
    RECORDED_HOSTS = 5,
    RECORDED_LINES = 8,
};

enum record_column {
    RECORD_ID,
    RECORD_DSO,
    RECORD_OBJECT,
    RECORD_KIND,
    RECORD_VERDICT,
    RECORD_EVIDENCE,
    RECORD_POOLED,
    RECORD_UNCLEAR_BECAUSE,
    RECORD_SHARE,
    RECORD_HOSTS,
    RECORD_HOSTS_SEEN,
    RECORD_CONTENDED_LOADS,
    RECORD_LOCAL_LOADS,
    RECORD_REMOTE_LOADS,
    RECORD_STORES,
    RECORD_STALLS,
    RECORD_MEDIAN_CYCLES,
    RECORD_P99_CYCLES,
    RECORD_INSTANCES,
    RECORD_LINE_COUNT,
    RECORD_SUPPRESSED_BY,
    RECORD_ADVICE,
    RECORD_NAMING,
    RECORD_JUDGED,
    RECORD_FIELDS,
    RECORD_WORST_HOSTS,
    RECORD_LINES,
    RECORD_COLUMN_COUNT,
};

static const struct table_column record_columns[RECORD_COLUMN_COUNT] = {
    [RECORD_ID] = {.key = "id"},
    [RECORD_DSO] = {.key = "dso"},
    [RECORD_OBJECT] = {.key = "object"},
    [RECORD_KIND] = {.key = "kind"},
    [RECORD_VERDICT] = {.key = "verdict"},
    [RECORD_EVIDENCE] = {.key = "evidence"},
    [RECORD_POOLED] = {.key = "pooled"},
    [RECORD_UNCLEAR_BECAUSE] = {.key = "unclear_because"},
    [RECORD_SHARE] = {.key = "share"},
    [RECORD_HOSTS] = {.key = "hosts"},
    [RECORD_HOSTS_SEEN] = {.key = "hosts_seen"},
    [RECORD_CONTENDED_LOADS] = {.key = "contended_loads"},
    [RECORD_LOCAL_LOADS] = {.key = "local_loads"},
    [RECORD_REMOTE_LOADS] = {.key = "remote_loads"},
    [RECORD_STORES] = {.key = "stores"},
    [RECORD_STALLS] = {.key = "stalls"},
    [RECORD_MEDIAN_CYCLES] = {.key = "median_cycles"},
    [RECORD_P99_CYCLES] = {.key = "p99_cycles"},
    [RECORD_INSTANCES] = {.key = "instances"},
    [RECORD_LINE_COUNT] = {.key = "line_count"},
    [RECORD_SUPPRESSED_BY] = {.key = "suppressed_by", .only = FORMAT_JSON},
    [RECORD_ADVICE] = {.key = "advice"},
    [RECORD_NAMING] = {.key = "naming", .only = FORMAT_JSON},
    [RECORD_JUDGED] = {.key = "judged", .only = FORMAT_JSON},
    [RECORD_FIELDS] = {.key = "fields", .only = FORMAT_JSON},
    [RECORD_WORST_HOSTS] = {.key = "worst_hosts", .only = FORMAT_JSON},
    [RECORD_LINES] = {.key = "lines", .only = FORMAT_JSON},
};

#define OBJECT_OF(document, members) document_object(document, members, LENGTH_OF(members))

/* Room for the items of a list, which the caller fills. Sets `count` to 0 if there is none. */
static struct value *new_items(struct document *document, size_t *count)
{
    struct value *items = document_alloc(document, max_u64(*count, 1), sizeof(*items));

    *count = items ? *count : 0;
    return items;
}

static struct value list_of(const struct value *items, size_t count)
{
    return (struct value){.kind = VALUE_LIST, .length = (uint32_t)count, .items = items};
}

static struct value count_or_unknown(uint64_t count)
{
    return count ? value_count(count) : value_unknown();
}

static struct value text_or_unknown(const struct profile *profile, string_id id)
{
    return id ? value_text(profile_text(profile, id)) : value_unknown();
}

static const char *contention_key(const struct finding *finding)
{
    return finding->evidence == EVIDENCE_INFERRED ? "stalls" : "contended_loads";
}

static struct value record_code(struct document *document, const struct findings *findings,
                                const struct finding *finding, const struct field_use *field)
{
    size_t count = field->code_count;
    struct value *items = new_items(document, &count);

    for (size_t i = 0; i < count; i++) {
        const struct code_use *code = &field->code[i];
        const struct member members[] = {
            {"sym", value_text(code->function)},
            {"dso", value_text(*code->dso ? code->dso : NULL)},
            {"source", value_text(code->source)},
            {"callers", field_callers(document, findings->profile, code)},
            {contention_key(finding), value_count(code->counts.contention)},
            {"reads", value_count(code->counts.reads)},
            {"writes", value_count(code->counts.writes)},
        };

        items[i] = OBJECT_OF(document, members);
    }
    return list_of(items, count);
}

static struct value record_fields(struct document *document, const struct findings *findings,
                                  const struct finding *finding, struct field_uses fields)
{
    const struct profile *profile = findings->profile;
    struct value *items = new_items(document, &fields.count);

    for (size_t i = 0; i < fields.count; i++) {
        const struct field_use *field = &fields.items[i];
        const struct member_row *member =
            field->member ? field->member : &(const struct member_row){0};
        const struct member members[] = {
            {"name", value_text(field->name)},
            {"offset", value_count(field->offset)},
            {"readers", field_functions(document, field, false)},
            {"writers", field_functions(document, field, true)},
            {"holder", value_text(field->holder)},
            {"holder_type", text_or_unknown(profile, member->holder_type)},
            {"type", text_or_unknown(profile, member->field_type)},
            {"file", text_or_unknown(profile, member->file)},
            {"line", count_or_unknown(member->file_line)},
            {"bytes", count_or_unknown(field->bytes)},
            {"named_by", value_text(wording_naming_name(field->naming))},
            {"threads", value_count(field->most_threads)},
            {contention_key(finding), value_count(field->counts.contention)},
            {"reads", value_count(field->counts.reads)},
            {"writes", value_count(field->counts.writes)},
            {"code", record_code(document, findings, finding, field)},
        };

        items[i] = OBJECT_OF(document, members);
    }
    return list_of(items, fields.count);
}

static struct value record_brief_fields(struct document *document, struct field_uses fields)
{
    struct value *items = new_items(document, &fields.count);

    for (size_t i = 0; i < fields.count; i++) {
        const struct field_use *field = &fields.items[i];
        const struct member members[] = {
            {"name", value_text(field->name)},
            {"offset", value_count(field->offset)},
            {"readers", field_functions(document, field, false)},
            {"writers", field_functions(document, field, true)},
        };

        items[i] = OBJECT_OF(document, members);
    }
    return list_of(items, fields.count);
}

static struct value record_hosts(struct document *document, const struct findings *findings,
                                 const struct finding *finding)
{
    struct host_burdens worst = spread_worst_hosts(document, findings, finding, RECORDED_HOSTS);
    struct value *items = new_items(document, &worst.count);

    for (size_t i = 0; i < worst.count; i++) {
        const struct member members[] = {
            {"host", value_text(worst.items[i].name)},
            {contention_key(finding), value_count(worst.items[i].contention)},
            {"share_of_finding", value_real(worst.items[i].part_of_finding, 4)},
            {"share_of_host", value_real(worst.items[i].part_of_host, 4)},
        };

        items[i] = OBJECT_OF(document, members);
    }
    return list_of(items, worst.count);
}

static struct value record_layout(struct document *document, const struct line_picture *picture)
{
    size_t count = picture ? picture->span_count : 0;
    struct value *items = new_items(document, &count);

    for (size_t i = 0; i < count; i++) {
        const struct picture_span *span = &picture->spans[i];
        const struct member members[] = {
            {"offset", value_count(span->offset)}, {"bytes", count_or_unknown(span->bytes)},
            {"name", value_text(span->name)},      {"reads", value_count(span->reads)},
            {"writes", value_count(span->writes)},
        };

        items[i] = OBJECT_OF(document, members);
    }
    return list_of(items, count);
}

static struct value record_lines(struct document *document, const struct findings *findings,
                                 const struct finding *finding, struct field_uses all_fields)
{
    size_t count = min_u64(finding->line_count, RECORDED_LINES);
    struct value *items = new_items(document, &count);

    for (size_t i = 0; i < count; i++) {
        const struct finding_line *line = &finding->lines[i];
        const struct line_row *row = findings_line(findings, line->line);
        struct field_uses fields =
            finding->line_count == 1 ? all_fields : fields_of(document, findings, finding, line, 1);
        const struct member members[] = {
            {"verdict", value_text(verdict_name(verdict_conclude(&row->judged).verdict))},
            {"share", value_real(line->share, 4)},
            {contention_key(finding), value_count(line_contention(row))},
            {"bytes", value_count(byte_map_block_bytes(findings, finding))},
            {"layout",
             record_layout(document, byte_map_of(document, findings, finding, line->line, fields))},
        };

        items[i] = OBJECT_OF(document, members);
    }
    return list_of(items, count);
}

static struct value record_judgements(struct document *document, const struct finding *finding)
{
    struct member members[JUDGEMENT_COUNT];
    size_t count = 0;

    for (enum judgement judgement = 0; judgement < JUDGEMENT_COUNT; judgement++) {
        uint64_t instances = finding->judged.instances[judgement];

        if (instances) {
            members[count++] = (struct member){judgement_name(judgement), value_count(instances)};
        }
    }
    return document_object(document, members, count);
}

static void fill_counts(const struct findings *findings, const struct finding *finding,
                        struct value *cells)
{
    uint64_t stalls = finding->evidence == EVIDENCE_INFERRED ? finding->contention : 0;
    uint64_t loads = finding->contention - stalls;
    uint64_t remote = min_u64(finding->remote_contention, loads);
    struct latencies latencies;

    latencies_of(findings, finding, &latencies);
    cells[RECORD_SHARE] = value_real(finding->share, 4);
    cells[RECORD_HOSTS] = value_count(finding->host_count);
    cells[RECORD_HOSTS_SEEN] = value_count(finding_hosts_seen(findings, finding));
    cells[RECORD_CONTENDED_LOADS] = value_count(loads);
    cells[RECORD_LOCAL_LOADS] = value_count(loads - remote);
    cells[RECORD_REMOTE_LOADS] = value_count(remote);
    cells[RECORD_STORES] = value_count(finding->stores);
    cells[RECORD_STALLS] = value_count(stalls);
    cells[RECORD_MEDIAN_CYCLES] = count_or_unknown(latencies_quantile(&latencies, 0.5));
    cells[RECORD_P99_CYCLES] = count_or_unknown(latencies_quantile(&latencies, 0.99));
    cells[RECORD_INSTANCES] = value_count(finding->instances);
    cells[RECORD_LINE_COUNT] = value_count(finding->line_count);
}

struct table *record_add_table(struct document *document, struct section *parent)
{
    return document_add_table(document, parent, STYLE(.key = "findings", .only = FOR_PROGRAMS),
                              SHAPE(record_columns, 0));
}

void record_add(struct document *document, struct table *table, const struct findings *findings,
                const struct finding *finding, enum record_depth depth)
{
    struct value cells[RECORD_COLUMN_COUNT] = {
        [RECORD_ID] = value_text(finding->id.text),
        [RECORD_DSO] = value_text(finding->dso),
        [RECORD_OBJECT] = value_text(finding->object),
        [RECORD_KIND] = value_text(wording_line_kind_name(finding->kind)),
        [RECORD_VERDICT] = value_text(verdict_name(finding->conclusion.verdict)),
        [RECORD_EVIDENCE] = value_text(finding_evidence_name(finding->evidence)),
        [RECORD_POOLED] = value_bool(finding->conclusion.pooled),
    };

    fill_counts(findings, finding, cells);
    if (depth != RECORD_BRIEF) {
        struct advice advice = advice_make(document, findings, finding);

        cells[RECORD_ADVICE] = document_text_list(document, advice.steps, advice.count);
    }
    if (finding->conclusion.verdict == VERDICT_UNCLEAR) {
        cells[RECORD_UNCLEAR_BECAUSE] = value_text(judgement_name(finding->conclusion.because));
    }
    if (finding->suppressed_by) {
        cells[RECORD_SUPPRESSED_BY] = value_text(finding->suppressed_by);
    }
    if (depth == RECORD_BRIEF) {
        cells[RECORD_FIELDS] = record_brief_fields(
            document, fields_of(document, findings, finding, finding->lines, finding->line_count));
    } else if (depth == RECORD_FULL) {
        struct field_uses fields =
            fields_of(document, findings, finding, finding->lines, finding->line_count);

        cells[RECORD_NAMING] = value_text(wording_naming(document, findings, finding, fields));
        cells[RECORD_JUDGED] = record_judgements(document, finding);
        cells[RECORD_FIELDS] = record_fields(document, findings, finding, fields);
        cells[RECORD_WORST_HOSTS] = record_hosts(document, findings, finding);
        cells[RECORD_LINES] = record_lines(document, findings, finding, fields);
    }
    document_add_row(document, table, cells);
}
