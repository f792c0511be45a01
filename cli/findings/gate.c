#include "cli/findings/gate.h"

#include <string.h>

#include "common/util/text.h"

#define SHARED_GATE_OPTIONS                                                     \
    {0,                                                                         \
     "suppressions",                                                            \
     "FILE",                                                                    \
     OPTION_LIST,                                                               \
     offsetof(struct gate, suppression_paths),                                  \
     "silence the findings listed there, by id or object (repeatable)"},        \
    {                                                                           \
        0, "double-cl", NULL, OPTION_FLAG, offsetof(struct gate, double_lines), \
            "take adjacent lines in pairs, as some prefetchers do"              \
    }

struct option_group verdict_gate_option_group(struct gate *gate)
{
    static const struct option_spec specs[] = {
        {0, "fail-on", "LIST", OPTION_LIST, offsetof(struct gate, fail_on),
         "exit with 4 if a finding has one of these verdicts:\n"
         "false-sharing, true-sharing, mixed, single-thread, unclear"},
        SHARED_GATE_OPTIONS,
        {0},
    };

    return (struct option_group){"Findings", specs, gate};
}

struct option_group change_gate_option_group(struct gate *gate)
{
    static const struct option_spec specs[] = {
        {0, "fail-on", "LIST", OPTION_LIST, offsetof(struct gate, fail_on),
         "exit with 4 if a finding has one of these changes:\n"
         "new, worse, better, gone, same, unknown"},
        {0, "min-change", "PERCENT", OPTION_REAL,
         offsetof(struct gate, diff.minimum_change_percent),
         "the least rise in cost per second that counts (default 25)"},
        {0, "any-host", NULL, OPTION_FLAG, offsetof(struct gate, diff.any_host),
         "treat hosts as interchangeable, as CI runners are"},
        SHARED_GATE_OPTIONS,
        {0},
    };

    gate->diff.minimum_change_percent = DEFAULT_MINIMUM_CHANGE_PERCENT;
    return (struct option_group){"Findings", specs, gate};
}

static bool load_suppressions(struct gate *gate, struct error *error)
{
    for (size_t i = 0; i < gate->suppression_paths.count; i++) {
        if (!suppressions_load(&gate->suppressions, gate->suppression_paths.items[i], error)) {
            return false;
        }
    }
    return true;
}

bool gate_build_findings(struct gate *gate, const struct profile *profile,
                         struct findings *findings, struct error *error)
{
    if (!findings_build(profile, gate_span(gate), findings, error)) {
        return false;
    }
    suppressions_apply(&gate->suppressions, findings);
    return true;
}

void gate_warn_of_unused_rules(const struct gate *gate)
{
    for (size_t i = 0; i < gate->suppressions.rules.count; i++) {
        const struct suppression *rule = &gate->suppressions.rules.items[i];

        if (!rule->used) {
            command_warn("%s: '%s' matches no finding", rule->place,
                         rule->id ? rule->id : rule->object);
        }
    }
}

void gate_release(struct gate *gate)
{
    free(gate->fail_on.items);
    free(gate->suppression_paths.items);
    suppressions_release(&gate->suppressions);
}

static bool add_name(const char *option, const char *word, size_t length, const char *const *names,
                     size_t name_count, unsigned *set, struct error *error)
{
    CLEANUP(buffer_release) struct buffer choices = {0};

    for (size_t i = 0; i < name_count; i++) {
        if (strlen(names[i]) == length && strncmp(names[i], word, length) == 0) {
            *set |= 1U << i;
            return true;
        }
        buffer_printf(&choices, "%s%s", i ? ", " : "", names[i]);
    }
    return failure_usage(error, "%s: '%.*s' is not one of: %s", option, (int)min_u64(length, 100),
                         word, buffer_text(&choices));
}

static bool parse_name_set(const char *option, const string_list *lists, const char *const *names,
                           size_t name_count, unsigned *set, struct error *error)
{
    *set = 0;
    for (size_t i = 0; i < lists->count; i++) {
        for (const char *word = lists->items[i]; word;) {
            word += strspn(word, " ");

            size_t length = strcspn(word, ",");
            if (!add_name(option, word, length, names, name_count, set, error)) {
                return false;
            }
            word = word[length] ? word + length + 1 : NULL;
        }
    }
    return true;
}

bool parse_verdicts(const char *option, const string_list *lists, unsigned *set,
                    struct error *error)
{
    const char *names[VERDICT_COUNT];

    for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++) {
        names[verdict] = verdict_name(verdict);
    }
    return parse_name_set(option, lists, names, VERDICT_COUNT, set, error);
}

bool verdict_gate_prepare(struct gate *gate, struct error *error)
{
    return parse_verdicts("--fail-on", &gate->fail_on, &gate->failing, error) &&
           load_suppressions(gate, error);
}

bool change_gate_prepare(struct gate *gate, struct error *error)
{
    const char *names[CHANGE_KIND_COUNT];

    for (enum change_kind kind = 0; kind < CHANGE_KIND_COUNT; kind++) {
        names[kind] = change_name(kind);
    }
    return parse_name_set("--fail-on", &gate->fail_on, names, CHANGE_KIND_COUNT, &gate->failing,
                          error) &&
           load_suppressions(gate, error);
}

bool gate_require_evidence(const struct gate *gate, const struct findings *findings,
                           struct gaps *gaps, struct error *error)
{
    if (!gate->failing || !coverage_is_blind(&findings->coverage)) {
        return true;
    }
    return gaps_add(gaps, error, "--fail-on cannot be decided without usable memory samples");
}

static void announce_matches(size_t count, const struct finding *first, const char *word)
{
    command_warn("--fail-on matched %zu finding%s, led by %s (%s, id %s)", count,
                 text_plural(count), first->object, word, first->id.text);
}

bool gate_matches_findings(const struct gate *gate, const struct findings *findings, bool quiet)
{
    const struct finding *first = NULL;
    size_t count = 0;

    for (size_t i = 0; i < findings->count; i++) {
        const struct finding *finding = &findings->items[i];

        if (!finding->suppressed_by && (gate->failing & 1U << finding->conclusion.verdict)) {
            first = first ? first : finding;
            count++;
        }
    }
    if (first && !quiet) {
        announce_matches(count, first, verdict_name(first->conclusion.verdict));
    }
    return first != NULL;
}

bool gate_matches_changes(const struct gate *gate, const struct changes *changes, bool quiet)
{
    const struct change *first = NULL;
    size_t count = 0;

    for (size_t i = 0; i < changes->list.count; i++) {
        const struct change *change = &changes->list.items[i];

        if (!change_finding(change)->suppressed_by && (gate->failing & 1U << change->kind)) {
            first = first ? first : change;
            count++;
        }
    }
    if (first && !quiet) {
        announce_matches(count, change_finding(first), change_name(first->kind));
    }
    return first != NULL;
}
