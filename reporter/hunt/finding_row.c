#include "reporter/hunt/finding_row.h"

#include <math.h>

#include "reporter/hunt/code_use.h"
#include "reporter/hunt/finding_facts.h"
#include "reporter/hunt/wording.h"
#include "reporter/render/render.h"

/* Of a bounded row. */
enum {
    MOST_FIELDS = 64,
    MOST_CODE = 512, /* of all its fields together */
};

static const struct facts_request request_by_depth[] = {
    [FINDING_ROW_FLAT] = {.advice = true},
    [FINDING_ROW_BRIEF] = {.fields = true, .builds = true},
    [FINDING_ROW_FULL] = {.hosts = 5, .lines = 8, .fields = true, .advice = true, .builds = true},
    [FINDING_ROW_EVERY_HOST] =
        {.hosts = SIZE_MAX, .lines = 8, .fields = true, .advice = true, .builds = true},
};

/* In the order of the cells in finding_row_add. */
static const struct table_column columns[] = {
    {.key = "id"},
    {.key = "dso"},
    {.key = "object"},
    {.key = "kind"},
    {.key = "verdict"},
    {.key = "evidence"},
    {.key = "pooled"},
    {.key = "unclear_because"},
    {.key = "share"},
    {.key = "hosts"},
    {.key = "hosts_seen"},
    {.key = "contended_loads"},
    {.key = "local_loads"},
    {.key = "remote_loads"},
    {.key = "stores"},
    {.key = "stalls"},
    {.key = "median_cycles"},
    {.key = "p99_cycles"},
    {.key = "instances"},
    {.key = "line_count"},
    {.key = "former_ids", .only = FORMAT_JSON},
    {.key = "suppressed_by", .only = FORMAT_JSON},
    {.key = "advice"},
    {.key = "cpu_share", .only = FORMAT_JSON},
    {.key = "cores", .only = FORMAT_JSON},
    {.key = "services", .only = FORMAT_JSON},
    {.key = "by_service", .only = FORMAT_JSON},
    {.key = "builds", .only = FORMAT_JSON},
    {.key = "naming", .only = FORMAT_JSON},
    {.key = "judged", .only = FORMAT_JSON},
    {.key = "fields", .only = FORMAT_JSON},
    {.key = "fields_left_out", .only = FORMAT_JSON},
    {.key = "worst_hosts", .only = FORMAT_JSON},
    {.key = "lines", .only = FORMAT_JSON},
};

static const char *contention_key(const struct finding *finding)
{
    return finding->evidence == EVIDENCE_INFERRED ? "stalls" : "contended_loads";
}

static struct value former_id_list(struct document *document, const struct finding *finding)
{
    struct value list = value_empty_list();

    for (size_t i = 0; i < finding->former_count; i++) {
        document_append(document, &list, value_text(finding->formers[i].id.text));
    }
    return list;
}

static struct value chain_list(struct document *document, const char *chain)
{
    struct value list = value_empty_list();
    struct chain_frame frame;

    while (code_use_next_frame(document, &chain, &frame)) {
        const struct member members[] = {
            {"sym", value_known_text(frame.function)},
            {"source", value_text(frame.source)},
        };

        document_append(document, &list, OBJECT_OF(document, members));
    }
    return list;
}

static struct value thread_list(struct document *document, const struct field_use *field)
{
    struct value list = value_empty_list();

    for (size_t i = 0; i < field->thread_count; i++) {
        const struct member members[] = {
            {"name", value_text(field->threads[i].name)},
            {"samples", value_count(field->threads[i].samples)},
            {"writes", value_count(field->threads[i].writes)},
        };

        document_append(document, &list, OBJECT_OF(document, members));
    }
    return list;
}

static struct value code_list(struct document *document, const struct finding_facts *facts,
                              const struct field_use *field, size_t most)
{
    struct value list = value_empty_list();

    for (size_t i = 0; i < min_u64(field->code_count, most); i++) {
        const struct code_use *code = &field->code[i];
        const struct member members[] = {
            {"sym", value_text(code->function)},
            {"dso", value_known_text(code->dso)},
            {"source", value_text(code->source)},
            {"inlined", chain_list(document, code->chain)},
            {"callers", code_use_callers(document, facts->profile, code)},
            {contention_key(facts->finding), value_count(code->counts.contention)},
            {"reads", value_count(code->counts.reads)},
            {"writes", value_count(code->counts.writes)},
        };

        document_append(document, &list, OBJECT_OF(document, members));
    }
    return list;
}

static struct value count_if_any(size_t count)
{
    return count ? value_count(count) : value_absent();
}

static struct value function_list(struct document *document, const struct field_use *field,
                                  bool writers, size_t most)
{
    struct value list = field_use_functions(document, field, writers);

    list.length = (uint32_t)min_u64(list.length, most);
    return list;
}

/* The most code that each field may list, if all together are to stay within MOST_CODE. */
static size_t code_per_field(struct field_uses fields)
{
    size_t total = 0;

    for (size_t i = 0; i < fields.count; i++) {
        total += fields.items[i].code_count;
    }
    return total > MOST_CODE ? MOST_CODE / fields.count : SIZE_MAX;
}

static struct value field_list(struct document *document, const struct finding_facts *facts,
                               struct field_uses fields, struct finding_row_shape shape)
{
    const size_t brief_member_count = 5;
    const struct profile *profile = facts->profile;
    bool in_full = shape.depth >= FINDING_ROW_FULL;
    size_t most_code = shape.is_bounded ? code_per_field(fields) : SIZE_MAX;
    struct value list = value_empty_list();

    for (size_t i = 0; i < fields.count; i++) {
        const struct field_use *field = &fields.items[i];
        const struct member_row *member =
            field->member ? field->member : &(const struct member_row){0};
        const struct member members[] = {
            {"name", value_text(field->name)},
            {"offset", value_count(field->offset)},
            {"readers", function_list(document, field, false, most_code)},
            {"writers", function_list(document, field, true, most_code)},
            {"code_left_out",
             count_if_any(field->code_count - min_u64(field->code_count, most_code))},
            {"holder", value_text(field->holder)},
            {"holder_type", value_known_text(profile_text(profile, member->holder_type))},
            {"type", value_known_text(profile_text(profile, member->field_type))},
            {"file", value_known_text(profile_text(profile, member->file))},
            {"line", value_known_count(member->file_line)},
            {"bytes", value_known_count(field->bytes)},
            {"named_by", value_text(wording_naming_name(field->naming))},
            {"threads", value_count(field->most_threads)},
            {"thread_names", in_full ? thread_list(document, field) : value_absent()},
            {contention_key(facts->finding), value_count(field->counts.contention)},
            {"reads", value_count(field->counts.reads)},
            {"writes", value_count(field->counts.writes)},
            {"code", in_full ? code_list(document, facts, field, most_code) : value_absent()},
        };
        size_t count = in_full ? LENGTH_OF(members) : brief_member_count;

        document_append(document, &list, document_object(document, members, count));
    }
    return list;
}

static struct value host_list(struct document *document, const struct finding_facts *facts)
{
    struct value list = value_empty_list();

    for (size_t i = 0; i < facts->worst_hosts.count; i++) {
        const struct host_burden *host = &facts->worst_hosts.items[i];
        const struct member members[] = {
            {"host", value_text(host->name)},
            {contention_key(facts->finding), value_count(host->contention)},
            {"share_of_finding", value_real(host->part_of_finding, 4)},
            {"share_of_host", value_real(host->part_of_host, 4)},
        };

        document_append(document, &list, OBJECT_OF(document, members));
    }
    return list;
}

struct value finding_row_rates(struct document *document, const double rates[SAMPLER_COUNT])
{
    struct member members[SAMPLER_COUNT];
    size_t count = 0;

    for (enum sampler sampler = 0; sampler < SAMPLER_COUNT; sampler++) {
        if (!isnan(rates[sampler])) {
            members[count++] =
                (struct member){finding_sampler_name(sampler), value_real(rates[sampler], 0)};
        }
    }
    return document_object(document, members, count);
}

static struct value build_list(struct document *document, const struct finding_facts *facts)
{
    struct value list = value_empty_list();

    for (size_t i = 0; i < facts->builds.count; i++) {
        const struct build_cost *build = &facts->builds.items[i];
        const struct member members[] = {
            {"build_id", value_known_text(build->build_id)},
            {"path", value_text(build->path)},
            {"first_seen", document_time(document, build->first_seen_ns)},
            {"hosts", value_count(build->hosts)},
            {"recorded_seconds", value_real(build->recorded_seconds, 3)},
            {contention_key(facts->finding),
             build->is_known ? value_count(build->contention) : value_unknown()},
            {"share", build->is_known ? value_real(build->share, 4) : value_unknown()},
            {"cost_per_second", finding_row_rates(document, build->cost_per_second)},
        };

        document_append(document, &list, OBJECT_OF(document, members));
    }
    return list;
}

static struct value service_list(struct document *document, const struct finding *finding)
{
    struct value list = value_empty_list();

    for (size_t i = 0; i < finding->worth.service_count; i++) {
        const struct service_part *part = &finding->worth.parts[i];
        const struct member members[] = {
            {"service", value_text(finding->worth.services[i])},
            {"verdict", value_text(part->is_judged ? verdict_name(part->verdict) : NULL)},
            {"share", value_real(part->share, 4)},
            {contention_key(finding), value_known_count(part->contention)},
            {"cpu_share", value_real(part->cpu_share, 4)},
            {"cores", value_real(part->cores, 3)},
        };

        document_append(document, &list, OBJECT_OF(document, members));
    }
    return list;
}

static struct value span_list(struct document *document, const struct line_picture *picture)
{
    struct value list = value_empty_list();

    for (size_t i = 0; picture && i < picture->span_count; i++) {
        const struct picture_span *span = &picture->spans[i];
        const struct member members[] = {
            {"offset", value_count(span->offset)}, {"bytes", value_known_count(span->bytes)},
            {"name", value_text(span->name)},      {"reads", value_count(span->reads)},
            {"writes", value_count(span->writes)},
        };

        document_append(document, &list, OBJECT_OF(document, members));
    }
    return list;
}

static struct value line_list(struct document *document, const struct finding_facts *facts)
{
    struct value list = value_empty_list();

    for (size_t i = 0; i < facts->line_count; i++) {
        const struct line_facts *line = &facts->lines[i];
        const struct member members[] = {
            {"verdict", value_text(verdict_name(line->verdict))},
            {"share", value_real(line->share, 4)},
            {contention_key(facts->finding), value_count(line->contention)},
            {"bytes", value_count(facts->block_bytes)},
            {"layout", span_list(document, line->picture)},
        };

        document_append(document, &list, OBJECT_OF(document, members));
    }
    return list;
}

static struct value judgement_counts(struct document *document, const struct finding *finding)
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

struct table *finding_row_add_table(struct document *document, struct section *parent)
{
    return document_add_table(document, parent, STYLE(.key = "findings", .only = FOR_PROGRAMS),
                              SHAPE(columns, 0));
}

void finding_row_add(struct document *document, struct table *table,
                     const struct findings *findings, const struct finding *finding,
                     struct finding_row_shape shape)
{
    const struct facts_request request = request_by_depth[shape.depth];
    const struct conclusion *conclusion = &finding->conclusion;
    const struct value absent = value_absent();
    bool in_full = shape.depth >= FINDING_ROW_FULL;
    struct finding_facts facts;

    finding_facts_gather(document, findings, finding, request, &facts);

    struct field_uses fields =
        shape.is_bounded ? fields_busiest(document, facts.fields, MOST_FIELDS) : facts.fields;
    const struct value cells[] = {
        value_text(finding->id.text),
        value_text(finding->dso),
        value_text(finding->object),
        value_text(wording_line_kind_name(finding->kind)),
        value_text(verdict_name(conclusion->verdict)),
        value_text(finding_evidence_name(finding->evidence)),
        value_bool(conclusion->pooled),
        conclusion->verdict == VERDICT_UNCLEAR ? value_text(judgement_name(conclusion->because))
                                               : absent,
        value_real(finding->share, 4),
        value_count(finding->host_count),
        value_count(facts.hosts_seen),
        value_count(facts.local_loads + facts.remote_loads),
        value_count(facts.local_loads),
        value_count(facts.remote_loads),
        value_count(finding->stores),
        value_count(facts.stalls),
        value_known_count(facts.median_cycles),
        value_known_count(facts.p99_cycles),
        value_count(finding->instances),
        value_count(finding->line_count),
        former_id_list(document, finding),
        finding->suppressed_by ? value_text(finding->suppressed_by) : absent,
        request.advice ? document_text_list(document, facts.advice.steps, facts.advice.count)
                       : absent,
        value_real(finding->worth.cpu_share, 4),
        value_real(finding->worth.cores, 3),
        document_text_list(document, finding->worth.services, finding->worth.service_count),
        service_list(document, finding),
        request.builds ? build_list(document, &facts) : absent,
        in_full ? value_text(facts.naming) : absent,
        in_full ? judgement_counts(document, finding) : absent,
        request.fields ? field_list(document, &facts, fields, shape) : absent,
        count_if_any(facts.fields.count - fields.count),
        in_full ? host_list(document, &facts) : absent,
        in_full ? line_list(document, &facts) : absent,
    };
    _Static_assert(LENGTH_OF(cells) == LENGTH_OF(columns), "a cell for each column");
    document_add_row(document, table, cells);
}

bool finding_row_measure(const struct findings *findings, const struct finding *finding,
                         struct finding_row_shape shape, size_t *bytes)
{
    AUTO_DOCUMENT struct document scratch = {0};
    CLEANUP(buffer_release) struct buffer json = {0};
    struct error error;

    finding_row_add(&scratch, finding_row_add_table(&scratch, &scratch.root), findings, finding,
                    shape);

    bool rendered = render_document(&scratch, FORMAT_JSON, (struct text_options){0}, &json, &error);
    *bytes = json.size;
    return rendered;
}
