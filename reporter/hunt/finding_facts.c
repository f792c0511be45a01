#include "reporter/hunt/finding_facts.h"

#include <assert.h>

#include "reporter/hunt/byte_map.h"
#include "reporter/hunt/wording.h"

static void add_line(struct document *document, const struct findings *findings,
                     const struct finding_line *line, struct finding_facts *facts)
{
    const struct finding *finding = facts->finding;
    const struct line_row *row = findings_line(findings, line->line);
    struct field_uses fields = finding->line_count == 1 && facts->fields.items
                                   ? facts->fields
                                   : fields_of(document, findings, finding, line, 1);

    facts->lines[facts->line_count++] = (struct line_facts){
        .rank = (size_t)(line - finding->lines) + 1,
        .verdict = verdict_conclude(&row->judged).verdict,
        .share = line->share,
        .contention = hunt_line_contention(row),
        .is_crowded = hunt_line_is_crowded(row),
        .fields = fields,
        .picture = byte_map_of(document, findings, finding, line->line, fields),
    };
}

static void gather_lines(struct document *document, const struct findings *findings,
                         struct facts_request request, struct finding_facts *facts)
{
    const struct finding *finding = facts->finding;
    const struct finding_line *typical[TYPICAL_LINE_LIMIT];
    size_t typical_count =
        request.typical_lines_first ? advice_choose_lines(findings, finding, typical) : 0;
    size_t count = max_u64(min_u64(finding->line_count, request.lines), typical_count);

    facts->lines = document_alloc(document, count, sizeof(*facts->lines));
    if (!facts->lines) {
        return;
    }
    for (size_t i = 0; i < typical_count; i++) {
        add_line(document, findings, typical[i], facts);
    }
    for (const struct finding_line *line = finding->lines; facts->line_count < count; line++) {
        if (typical_count == 0 || (line != typical[0] && line != typical[typical_count - 1])) {
            add_line(document, findings, line, facts);
        }
    }
    facts->naming = wording_naming(document, findings, finding,
                                   request.fields ? facts->fields : facts->lines[0].fields);
}

void finding_facts_gather(struct document *document, const struct findings *findings,
                          const struct finding *finding, struct facts_request request,
                          struct finding_facts *facts)
{
    uint64_t loads = finding->evidence == EVIDENCE_MEASURED ? finding->contention : 0;
    uint64_t remote = min_u64(finding->remote_contention, loads);

    if (findings->details && finding_has_details(findings, finding)) {
        findings = findings->details;
        finding = findings_find(findings, finding->key);
    }
    assert(finding->line_count > 0);
    *facts = (struct finding_facts){
        .finding = finding,
        .profile = findings->profile,
        .coverage = &findings->coverage,
        .hosts_seen = finding_hosts_seen(findings, finding),
        .in_fleet = findings->coverage.hosts.count - findings->coverage.counts_only_hosts > 1,
        .local_loads = loads - remote,
        .remote_loads = remote,
        .stalls = finding->contention - loads,
        .block_bytes = byte_map_block_bytes(findings, finding),
    };
    latencies_of(findings, finding, &facts->latencies);
    facts->median_cycles = latencies_quantile(&facts->latencies, 0.5);
    facts->p99_cycles = latencies_quantile(&facts->latencies, 0.99);
    if (request.hosts > 0) {
        facts->worst_hosts = spread_worst_hosts(document, findings, finding, request.hosts);
    }
    if (request.builds) {
        facts->builds = build_costs_of(document, findings, finding);
    }
    if (request.fields) {
        facts->fields = fields_of(document, findings, finding, finding->lines, finding->line_count);
    }
    if (request.lines > 0) {
        gather_lines(document, findings, request, facts);
    }
    if (request.advice) {
        facts->advice = advice_make(document, findings, finding);
    }
}
