/* What hunt, diff and nightly share: --suppressions, --double-cl, and the words of --fail-on. */
#ifndef CLI_FINDINGS_GATE_H
#define CLI_FINDINGS_GATE_H

#include "cli/options.h"
#include "reporter/hunt/suppressions.h"

/* Starts zeroed. */
struct gate {
    string_list fail_on; /* each a comma-separated list */
    string_list suppression_paths;
    bool double_lines;
    struct suppressions suppressions;
};

/* The options for those three fields; --fail-on takes verdicts in one, changes in the other. */
struct option_group verdict_gate_option_group(struct gate *gate);
struct option_group change_gate_option_group(struct gate *gate);

MUST_CHECK bool gate_load_suppressions(struct gate *gate, struct error *error);

/* Builds the findings of a profile and marks the suppressed ones. The gate must outlive them. */
MUST_CHECK bool gate_build_findings(struct gate *gate, const struct profile *profile,
                                    struct findings *findings, struct error *error);

/* A rule that accepts nothing is a typing mistake, or can be deleted. */
void gate_warn_of_unused_rules(const struct gate *gate);

static inline enum line_span gate_span(const struct gate *gate)
{
    return gate->double_lines ? SPAN_DOUBLE : SPAN_SINGLE;
}

void gate_release(struct gate *gate);

/* Turns comma-separated lists into a set with bit N for `names[N]`. `option` is for messages. */
MUST_CHECK bool parse_name_set(const char *option, const string_list *lists,
                               const char *const *names, size_t name_count, unsigned *set,
                               struct error *error);

#endif
