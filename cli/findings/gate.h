/* What hunt, diff and nightly share: --suppressions, --double-cl, and --fail-on. */
#ifndef CLI_FINDINGS_GATE_H
#define CLI_FINDINGS_GATE_H

#include "cli/options.h"
#include "common/profile/gaps.h"
#include "reporter/diff/changes.h"
#include "reporter/hunt/suppressions.h"

/* Starts zeroed. */
struct gate {
    string_list fail_on; /* each a comma-separated list */
    string_list suppression_paths;
    bool double_lines;
    struct diff_options diff;
    struct suppressions suppressions;
    unsigned failing; /* --fail-on: a bit for each verdict, or for each kind of change */
};

/* For hunt, whose --fail-on takes verdicts. After parsing, prepare the gate. */
struct option_group verdict_gate_option_group(struct gate *gate);
MUST_CHECK bool verdict_gate_prepare(struct gate *gate, struct error *error);

/* For diff and nightly, whose --fail-on takes changes. This one also sets the defaults. */
struct option_group change_gate_option_group(struct gate *gate);
MUST_CHECK bool change_gate_prepare(struct gate *gate, struct error *error);

/* Builds the findings of a profile and marks the suppressed ones. The gate must outlive them. */
MUST_CHECK bool gate_build_findings(struct gate *gate, const struct profile *profile,
                                    struct findings *findings, struct error *error);

/* A rule that accepts nothing is a typing mistake, or can be deleted. */
void gate_warn_of_unused_rules(const struct gate *gate);

/* A gate that could see nothing must not pass: adds a gap if it is asked about such findings. */
MUST_CHECK bool gate_require_evidence(const struct gate *gate, const struct findings *findings,
                                      struct gaps *gaps, struct error *error);

/*
 * Whether --fail-on matches anything that is not suppressed, shown in the report or not. Unless
 * `quiet`, they say what on standard error.
 */
bool gate_matches_findings(const struct gate *gate, const struct findings *findings, bool quiet);
bool gate_matches_changes(const struct gate *gate, const struct changes *changes, bool quiet);

static inline enum line_span gate_span(const struct gate *gate)
{
    return gate->double_lines ? SPAN_DOUBLE : SPAN_SINGLE;
}

void gate_release(struct gate *gate);

/* Turns comma-separated lists into a set with a bit for each verdict. `option` is for messages. */
MUST_CHECK bool parse_verdicts(const char *option, const string_list *lists, unsigned *set,
                               struct error *error);

#endif
