#include "reporter/gate/gate.h"

bool gate_build_findings(struct gate *gate, const struct profile *profile,
                         struct findings *findings, struct gaps *gaps, struct error *error)
{
    if (!findings_build(profile, gate->span, findings, error)) {
        return false;
    }
    suppressions_apply(&gate->suppressions, findings);
    if (!binaries_keep_findings(&gate->binaries, findings, error)) {
        return false;
    }
    if (!gate->failing || !gaps) {
        return true;
    }
    if (coverage_is_blind(&findings->coverage)) {
        return gaps_add(gaps, error, "--fail-on cannot be decided without usable memory samples");
    }
    const struct unjudged *unjudged = &findings->coverage.unjudged;
    return !unjudged_is_much(unjudged) ||
           gaps_add(
               gaps, error,
               "--fail-on cannot vouch for the %.0f%% of the selection that could not be judged%s",
               100 * unjudged->share, unjudged_cause_words(unjudged));
}

static void match(const struct gate *gate, const struct finding *finding, unsigned bit,
                  const char *why, struct gate_matches *matches)
{
    if (!finding->suppressed_by && (gate->failing & 1U << bit) && matches->count++ == 0) {
        matches->first = finding;
        matches->why = why;
    }
}

struct gate_matches gate_match_findings(const struct gate *gate, const struct findings *findings)
{
    struct gate_matches matches = {0};

    for (size_t i = 0; i < findings->count; i++) {
        enum verdict verdict = findings->items[i].conclusion.verdict;

        match(gate, &findings->items[i], verdict, verdict_name(verdict), &matches);
    }
    return matches;
}

struct gate_matches gate_match_changes(const struct gate *gate, const struct changes *changes)
{
    struct gate_matches matches = {0};

    for (size_t i = 0; i < changes->list.count; i++) {
        const struct change *change = &changes->list.items[i];

        match(gate, change_finding(change), change->kind, change_name(change->kind), &matches);
    }
    return matches;
}
