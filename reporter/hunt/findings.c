#include "reporter/hunt/findings.h"

#include <string.h>

#include "common/profile/stable_name.h"
#include "common/util/text.h"
#include "reporter/hunt/former_names.h"
#include "reporter/hunt/namesakes.h"
#include "reporter/hunt/worth.h"

enum {
    SHORTEST_ID_PREFIX = 4,
    CANDIDATES_LISTED = 5,
};

struct finding_index {
    uint64_t key;
    /* Values */
    uint64_t position;
};

/* The same as a host_cost, while it is still an exact sum. */
struct cost_sum {
    uint64_t host;
    uint64_t sampler;
    /* Values */
    uint64_t contention;
    struct wide_sum cost;
};

struct dso_sum {
    string_id dso;
    /* Values */
    uint64_t contention;
};

struct findings_builder {
    struct findings *findings;
    ARRAY_OF(struct finding) list;
    size_t *finding_of_line; /* for each line, its finding's position plus one */
    struct row_set costs;    /* scratch, for one finding at a time, like the next two */
    struct row_set dsos;
    size_t *last_finding_of_host;
};

struct profile_needs findings_needs(enum line_span span)
{
    static const enum table_id line_tables[] = {
        TABLE_LINES, TABLE_LINE_HOSTS, TABLE_LINE_LATENCIES, TABLE_ACCESSES, TABLE_MEMBERS,
    };
    uint64_t tables = TABLE_BIT(TABLE_BINARIES) | TABLE_BIT(TABLE_TALLIES);

    for (size_t i = 0; i < LENGTH_OF(line_tables); i++) {
        tables |= TABLE_BIT(line_span_table(line_tables[i], span));
    }
    return (struct profile_needs){.tables = tables};
}

const struct line_row *findings_line(const struct findings *findings, row_id line)
{
    const struct line_part *part = findings_part(findings, line);

    return part
               ? &part->row
               : profile_row(findings->profile, line_span_table(TABLE_LINES, findings->span), line);
}

const void *findings_rows_of(const struct findings *findings, enum table_id table, row_id line,
                             size_t *count)
{
    const struct line_part *part = findings_part(findings, line);
    struct row_run run = {0};

    /* Origins are looked up by their sites, and so need no parting. */
    if (!part || table == TABLE_ORIGINS || table == TABLE_FORMER_LINES) {
        return profile_rows_of(findings->profile, line_span_table(table, findings->span),
                               part ? part->whole : line, count);
    }
    if (table == TABLE_ACCESSES) {
        run = part->accesses;
    } else if (table == TABLE_MEMBERS) {
        run = part->members;
    } else if (table == TABLE_LINE_HOSTS) {
        run = part->hosts;
    }
    *count = run.count;
    return run.rows;
}

static bool is_costed(const struct findings *findings, const struct line_host_row *row)
{
    return row->contended > 0 && row->sampler < SAMPLER_COUNT &&
           findings->coverage.host_by_name[row->host] != 0;
}

static void weigh_samplers(struct findings *findings)
{
    enum table_id table = line_span_table(TABLE_LINE_HOSTS, findings->span);
    const struct line_host_row *rows = profile_rows(findings->profile, table);
    struct wide_sum cost[SAMPLER_COUNT] = {{0}};
    uint64_t contention[SAMPLER_COUNT] = {0};

    for (size_t i = 0; i < profile_count(findings->profile, table); i++) {
        if (is_costed(findings, &rows[i])) {
            size_t sampler = rows[i].sampler;
            uint64_t *total =
                sampler == SAMPLER_TIMER ? &findings->stalls : &findings->contended_loads;

            wide_add(&cost[sampler], wide_value(rows[i].cost));
            contention[sampler] = add_saturating(contention[sampler], rows[i].contended);
            *total = add_saturating(*total, rows[i].contended);
        }
    }
    for (size_t sampler = 0; sampler < SAMPLER_COUNT; sampler++) {
        double whole = (double)wide_value(cost[sampler]);
        double cpu_time = (double)findings->coverage.cpu_time_ns;

        if (whole > 0 && sampler == SAMPLER_TIMER) {
            findings->share_per_cost[sampler] = 1 / (cpu_time > whole ? cpu_time : whole);
        } else if (whole > 0) {
            findings->share_per_cost[sampler] =
                (double)contention[sampler] / (double)findings->contended_loads / whole;
        }
    }
}

static void add_line(struct finding *finding, const struct line_row *line)
{
    judgement_tally_add(&finding->judged, &line->judged);
    finding->contention = add_saturating(finding->contention, hunt_line_contention(line));
    finding->remote_contention =
        add_saturating(finding->remote_contention, line->counts.remote_contended);
    finding->stores = add_saturating(finding->stores, line->counts.stores);
    finding->instances = add_saturating(finding->instances, line->instances);
    finding->most_threads = max_u64(finding->most_threads, line->most_threads);
    finding->line_bytes = max_u64(finding->line_bytes, line->line_bytes);
    finding->line_count++;
}

static bool group_line(struct findings_builder *builder, row_id id, struct buffer *object,
                       struct error *error)
{
    struct findings *findings = builder->findings;
    const struct line_row *line = findings_line(findings, id);
    uint64_t key;

    if (!finding_id_of_line(findings->profile, line, findings_accesses_of(findings, id),
                            ID_RULES_NOW, object, &key, error)) {
        return false;
    }
    if (findings_part(findings, id)) {
        key = finding_id_with_mark(key, findings_part(findings, id)->mark);
    }
    struct finding_index *index = row_set_upsert(&findings->indexes, &key);
    if (!index) {
        return failure_memory(error);
    }
    if (findings->indexes.count > builder->list.count) {
        struct finding finding = {
            .key = key,
            .id = finding_id_format(key),
            .object = arena_strdup(&findings->arena, buffer_text(object)),
            .dso = profile_text(findings->profile, line->object),
            .evidence = line->evidence == EVIDENCE_INFERRED ? EVIDENCE_INFERRED : EVIDENCE_MEASURED,
            .kind = (enum line_kind)min_u64(line->kind, LINE_CODE),
        };

        index->position = builder->list.count;
        if (!finding.object || !ARRAY_PUSH(&builder->list, finding)) {
            return failure_memory(error);
        }
    }
    add_line(&builder->list.items[index->position], line);
    builder->finding_of_line[id - 1] = index->position + 1;
    return true;
}

/* Leaves out the lines that have parts. */
static bool group_lines(struct findings_builder *builder, struct error *error)
{
    CLEANUP(buffer_release) struct buffer object = {0};
    struct findings *findings = builder->findings;
    size_t line_count = findings->whole_line_count + findings->parts.count;
    struct finding_line *lines = arena_alloc(&findings->arena, line_count + 1, sizeof(*lines));
    AUTO_FREE bool *has_parts = array_new(line_count + 1, sizeof(*has_parts));

    free(builder->finding_of_line);
    builder->finding_of_line = array_new(line_count, sizeof(size_t));
    builder->list.count = 0;
    row_set_clear(&findings->indexes);
    if (!lines || !has_parts || !builder->finding_of_line) {
        return failure_memory(error);
    }
    for (size_t i = 0; i < findings->parts.count; i++) {
        has_parts[findings->parts.items[i].whole] = true;
    }
    for (row_id id = 1; id <= line_count; id++) {
        const struct line_row *line = findings_line(findings, id);

        if (!has_parts[id] && hunt_line_contention(line) > 0 && !line_is_of_minor_findings(line) &&
            !group_line(builder, id, &object, error)) {
            return false;
        }
    }
    for (size_t i = 0; i < builder->list.count; i++) {
        struct finding *finding = &builder->list.items[i];

        finding->lines = lines;
        lines += finding->line_count;
        finding->line_count = 0;
    }
    for (row_id id = 1; id <= line_count; id++) {
        if (builder->finding_of_line[id - 1]) {
            struct finding *finding = &builder->list.items[builder->finding_of_line[id - 1] - 1];

            finding->lines[finding->line_count++].line = id;
        }
    }
    return true;
}

static bool sum_line_costs(struct findings_builder *builder, struct finding_line *line)
{
    const struct findings *findings = builder->findings;
    size_t count;
    const struct line_host_row *rows =
        findings_rows_of(findings, TABLE_LINE_HOSTS, line->line, &count);

    for (size_t i = 0; i < count; i++) {
        if (!is_costed(findings, &rows[i])) {
            continue;
        }
        uint64_t key[] = {findings->coverage.host_by_name[rows[i].host] - 1, rows[i].sampler};
        struct cost_sum *sum = row_set_upsert(&builder->costs, key);
        if (!sum) {
            return false;
        }
        sum->contention = add_saturating(sum->contention, rows[i].contended);
        wide_add(&sum->cost, wide_value(rows[i].cost));
        line->share += (double)wide_value(rows[i].cost) * findings->share_per_cost[rows[i].sampler];
    }
    return true;
}

static int compare_shares(double a, double b)
{
    return (a < b) - (a > b);
}

static int compare_lines(const void *left, const void *right)
{
    const struct finding_line *a = left;
    const struct finding_line *b = right;
    int order = compare_shares(a->share, b->share);

    return order ? order : compare_u64(a->line, b->line);
}

static bool cost_finding(struct findings_builder *builder, size_t position)
{
    struct findings *findings = builder->findings;
    struct finding *finding = &builder->list.items[position];

    row_set_clear(&builder->costs);
    for (size_t i = 0; i < finding->line_count; i++) {
        if (!sum_line_costs(builder, &finding->lines[i])) {
            return false;
        }
    }
    array_sort(finding->lines, finding->line_count, sizeof(*finding->lines), compare_lines);

    struct host_cost *costs =
        arena_alloc(&findings->arena, max_u64(builder->costs.count, 1), sizeof(*costs));
    if (!costs) {
        return false;
    }
    for (size_t i = 0; i < builder->costs.count; i++) {
        const struct cost_sum *sum = row_set_at(&builder->costs, i);
        double cost = (double)wide_value(sum->cost);
        double share = cost * findings->share_per_cost[sum->sampler];

        costs[i] =
            (struct host_cost){(uint32_t)sum->host, (uint32_t)sum->sampler, sum->contention, cost};
        finding->share += share;
        findings->host_shares[2 * sum->host + finding->evidence] += share;
        finding->host_count += builder->last_finding_of_host[sum->host] != position + 1;
        builder->last_finding_of_host[sum->host] = position + 1;
    }
    finding->costs = costs;
    finding->cost_count = builder->costs.count;
    return true;
}

/* Going by the costliest line keeps this cheap for an array of many thousands. */
static bool find_code_dso(struct findings_builder *builder, struct finding *finding)
{
    const struct profile *profile = builder->findings->profile;
    struct dso_sum busiest = {0};
    size_t count;
    const struct access_row *accesses =
        findings_rows_of(builder->findings, TABLE_ACCESSES, finding->lines[0].line, &count);

    row_set_clear(&builder->dsos);
    for (size_t i = 0; i < count; i++) {
        const struct site_row *site = profile_row(profile, TABLE_SITES, accesses[i].site);
        const struct function_row *function = profile_row(profile, TABLE_FUNCTIONS, site->function);
        struct dso_sum *sum = row_set_upsert(&builder->dsos, &function->object);

        if (!sum) {
            return false;
        }
        sum->contention = add_saturating(sum->contention, hunt_access_contention(&accesses[i]));
        if (sum->dso && sum->contention > busiest.contention) {
            busiest = *sum;
        }
    }
    finding->code_dso = busiest.dso ? profile_text(profile, busiest.dso) : finding->dso;
    if (finding->kind == LINE_SHARED_FILE || !*finding->dso) {
        finding->dso = *finding->code_dso ? finding->code_dso : "[unknown]";
    }
    size_t length = stable_name_length(finding->dso);
    if (finding->dso[length]) {
        finding->dso = arena_strndup(&builder->findings->arena, finding->dso, length);
    }
    return finding->dso != NULL;
}

/* They are a part of each host's contention too. */
static void cost_minor_findings(struct findings *findings)
{
    enum table_id table = line_span_table(TABLE_LINE_HOSTS, findings->span);
    const struct line_host_row *rows = profile_rows(findings->profile, table);

    for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++) {
        findings->left_out.counts[verdict] = findings->profile->minor_findings[verdict];
    }
    for (size_t i = 0; i < profile_count(findings->profile, table); i++) {
        const struct line_row *line = findings_line(findings, rows[i].line);

        if (line_is_of_minor_findings(line) && is_costed(findings, &rows[i])) {
            size_t host = findings->coverage.host_by_name[rows[i].host] - 1;
            double share =
                (double)wide_value(rows[i].cost) * findings->share_per_cost[rows[i].sampler];

            findings->host_shares[2 * host + line->evidence] += share;
            findings->left_out.share += line->evidence == EVIDENCE_MEASURED ? share : 0;
        }
    }
}

static int compare_findings(const void *left, const void *right)
{
    const struct finding *a = left;
    const struct finding *b = right;
    int order = compare_u64(a->evidence, b->evidence);

    order = order ? order : compare_shares(a->share, b->share);
    order = order ? order : strcmp(a->object, b->object);
    return order ? order : compare_u64(a->key, b->key);
}

static bool build(struct findings_builder *builder, struct error *error)
{
    struct findings *findings = builder->findings;
    size_t host_count = findings->coverage.hosts.count;

    findings->whole_line_count =
        profile_count(findings->profile, line_span_table(TABLE_LINES, findings->span));
    builder->last_finding_of_host = array_new(host_count, sizeof(size_t));
    findings->host_shares = array_new(2 * host_count, sizeof(double));
    if (!builder->last_finding_of_host || !findings->host_shares) {
        return failure_memory(error);
    }
    weigh_samplers(findings);
    if (findings->profile->has_only_leading) {
        cost_minor_findings(findings);
    }
    if (!group_lines(builder, error) ||
        !namesakes_part_lines(findings, builder->list.items, builder->list.count, error) ||
        (findings->parts.count && !group_lines(builder, error))) {
        return false;
    }
    for (size_t i = 0; i < builder->list.count; i++) {
        struct finding *finding = &builder->list.items[i];

        finding->conclusion = verdict_conclude(&finding->judged);
        if (!cost_finding(builder, i) || !find_code_dso(builder, finding)) {
            return failure_memory(error);
        }
        if (!former_names_find(findings, finding, error)) {
            return false;
        }
    }
    ARRAY_SORT(&builder->list, compare_findings);
    for (size_t i = 0; i < builder->list.count; i++) {
        struct finding_index *index = row_set_find(&findings->indexes, &builder->list.items[i].key);

        index->position = i;
    }
    findings->count = builder->list.count;
    findings->items = TAKE(builder->list.items);
    return former_names_choose_heirs(findings, error) && worth_estimate(findings, error);
}

bool findings_build(const struct profile *profile, enum line_span span, struct findings *findings,
                    struct error *error)
{
    struct findings_builder builder = {
        .findings = findings,
        .costs = ROW_SET_OF(struct cost_sum, contention),
        .dsos = ROW_SET_OF(struct dso_sum, contention),
    };

    *findings = (struct findings){
        .profile = profile,
        .span = span,
        .indexes = ROW_SET_OF(struct finding_index, position),
    };
    if (!profile_has(profile, line_span_table(TABLE_LINES, span))) {
        return failure(error, "the sources hold no table of contended lines; collect them again");
    }
    bool built = coverage_measure(profile, &findings->coverage, error) &&
                 build_index_make(&findings->coverage, &findings->builds, error) &&
                 build(&builder, error);
    free(builder.list.items);
    free(builder.finding_of_line);
    free(builder.last_finding_of_host);
    row_set_release(&builder.costs);
    row_set_release(&builder.dsos);
    if (!built) {
        findings_release(findings);
    }
    return built;
}

void findings_release(struct findings *findings)
{
    coverage_release(&findings->coverage);
    build_index_release(&findings->builds);
    free(findings->items);
    free(findings->parts.items);
    free(findings->host_shares);
    row_set_release(&findings->indexes);
    arena_release(&findings->arena);
    *findings = (struct findings){0};
}

bool findings_keep(struct findings *findings,
                   bool (*is_wanted)(const void *context, const struct finding *finding),
                   const void *context)
{
    size_t count = findings->count;

    findings->count = 0;
    row_set_clear(&findings->indexes);
    for (size_t i = 0; i < count; i++) {
        if (!is_wanted(context, &findings->items[i])) {
            continue;
        }
        struct finding_index *index = row_set_upsert(&findings->indexes, &findings->items[i].key);
        if (!index) {
            return false;
        }
        index->position = findings->count;
        findings->items[findings->count++] = findings->items[i];
    }
    return true;
}

const struct finding *findings_find(const struct findings *findings, uint64_t key)
{
    const struct finding_index *index = row_set_find(&findings->indexes, &key);

    return index ? &findings->items[index->position] : NULL;
}

static bool is_wanted(const char *wanted, const char *id, const char *object)
{
    return strcmp(object, wanted) == 0 ||
           (strlen(wanted) >= SHORTEST_ID_PREFIX && text_starts_with(id, wanted));
}

static bool was_wanted(const char *wanted, const struct finding *finding)
{
    for (size_t i = 0; i < finding->former_count; i++) {
        if (is_wanted(wanted, finding->formers[i].id.text, finding->formers[i].object)) {
            return true;
        }
    }
    return false;
}

bool findings_choose(const struct findings *findings, const char *wanted,
                     const struct finding **chosen, struct error *error)
{
    CLEANUP(buffer_release) struct buffer candidates = {0};
    bool formerly = true;
    size_t matches = 0;

    for (size_t i = 0; i < findings->count; i++) {
        formerly &= !is_wanted(wanted, findings->items[i].id.text, findings->items[i].object);
    }
    for (size_t i = 0; i < findings->count; i++) {
        const struct finding *finding = &findings->items[i];

        if (formerly ? !was_wanted(wanted, finding)
                     : !is_wanted(wanted, finding->id.text, finding->object)) {
            continue;
        }
        *chosen = finding;
        if (matches++ < CANDIDATES_LISTED) {
            buffer_printf(&candidates, "%s%s (%.100s in %.100s, %s)", candidates.size ? ", " : "",
                          finding->id.text, finding->object, finding->dso,
                          finding_evidence_name(finding->evidence));
        }
    }
    if (matches == 0) {
        return failure(error, "no finding has the id or object '%.200s'; hunt --all lists them",
                       wanted);
    }
    return matches == 1 || failure(error, "'%.200s' fits %zu findings; give one of their ids: %s",
                                   wanted, matches, buffer_text(&candidates));
}

const struct covered_program *finding_program(const struct findings *findings,
                                              const struct finding *finding)
{
    const struct covered_program *own = coverage_program(&findings->coverage, finding->dso);

    /* A binary's data can be busy while none of its code is: a mutex that only libc touches. */
    return own ? own : coverage_program(&findings->coverage, finding->code_dso);
}

size_t finding_hosts_seen(const struct findings *findings, const struct finding *finding)
{
    const struct coverage *coverage = &findings->coverage;
    const struct covered_program *program = finding_program(findings, finding);
    size_t all = finding->evidence == EVIDENCE_INFERRED ? coverage->inferred_hosts
                                                        : coverage->measured_hosts;

    return max_u64(program ? program->hosts[finding->evidence] : all, finding->host_count);
}

const char *finding_evidence_name(enum evidence evidence)
{
    return evidence == EVIDENCE_INFERRED ? "inferred" : "measured";
}

const char *finding_sampler_name(enum sampler sampler)
{
    static const char *const names[SAMPLER_COUNT] = {"other", "pebs", "ibs", "spe", "timer"};

    return names[sampler < SAMPLER_COUNT ? sampler : SAMPLER_OTHER];
}
