/* The options that hunt, diff and nightly share: --suppressions, --double-cl, and --fail-on. */
#ifndef CLI_FINDINGS_GATE_OPTIONS_H
#define CLI_FINDINGS_GATE_OPTIONS_H

#include "cli/options.h"
#include "reporter/gate/gate.h"

/* Starts zeroed. */
struct gate_options {
    string_list fail_on; /* each a comma-separated list */
    string_list suppression_paths;
    bool double_lines;
    bool on_changes; /* --fail-on takes changes, not verdicts */
    struct diff_options diff;
    struct gate gate; /* set by gate_options_prepare */
};

/* For hunt; and for diff and nightly, which also sets their defaults. */
struct option_group gate_options_for_verdicts(struct gate_options *options);
struct option_group gate_options_for_changes(struct gate_options *options);

MUST_CHECK bool gate_options_prepare(struct gate_options *options, struct error *error);
void gate_options_release(struct gate_options *options);

/* A rule that accepts nothing is a typing mistake, or can be deleted. */
void gate_options_warn_of_unused_rules(const struct gate_options *options,
                                       const struct findings *findings);

/* EXIT_MATCHED, which it explains on standard error unless `quiet`; EXIT_PARTIAL; or EXIT_DONE. */
int gate_options_exit_status(struct gate_matches matches, const struct gaps *gaps, bool quiet);

/* Turns comma-separated lists into a set with a bit for each verdict. `option` is for messages. */
MUST_CHECK bool gate_options_parse_verdicts(const char *option, const string_list *lists,
                                            unsigned *set, struct error *error);

#endif
