#include "cli/findings/gate_options.h"

#include <string.h>

#include "common/util/text.h"

#define SHARED_GATE_OPTIONS                                                             \
    {0,                                                                                 \
     "suppressions",                                                                    \
     "FILE",                                                                            \
     OPTION_LIST,                                                                       \
     offsetof(struct gate_options, suppression_paths),                                  \
     "silence the findings listed there, by id or object (repeatable)"},                \
        {0,                                                                             \
         "dsos",                                                                        \
         "LIST",                                                                        \
         OPTION_LIST,                                                                   \
         offsetof(struct gate_options, gate.binaries),                                  \
         "only the findings in these binaries, by name or path"},                       \
    {                                                                                   \
        0, "double-cl", NULL, OPTION_FLAG, offsetof(struct gate_options, double_lines), \
            "take adjacent lines in pairs, as some prefetchers do"                      \
    }

struct option_group gate_options_for_verdicts(struct gate_options *options)
{
    static const struct option_spec specs[] = {
        {0, "fail-on", "LIST", OPTION_LIST, offsetof(struct gate_options, fail_on),
         "exit with 4 if a finding has one of these verdicts:\n"
         "false-sharing, true-sharing, mixed, single-thread, unclear"},
        SHARED_GATE_OPTIONS,
        {0},
    };

    return (struct option_group){"Findings", specs, options};
}

struct option_group gate_options_for_changes(struct gate_options *options)
{
    static const struct option_spec specs[] = {
        {0, "fail-on", "LIST", OPTION_LIST, offsetof(struct gate_options, fail_on),
         "exit with 4 if a finding has one of these changes:\n"
         "new, worse, better, gone, same, unknown"},
        {0, "min-change", "PERCENT", OPTION_REAL,
         offsetof(struct gate_options, diff.minimum_change_percent),
         "the least rise in cost per second that counts (default 25)"},
        {0, "any-host", NULL, OPTION_FLAG, offsetof(struct gate_options, diff.any_host),
         "treat hosts as interchangeable, as CI runners are"},
        SHARED_GATE_OPTIONS,
        {0},
    };

    options->on_changes = true;
    options->diff.minimum_change_percent = DEFAULT_MINIMUM_CHANGE_PERCENT;
    return (struct option_group){"Findings", specs, options};
}

void gate_options_warn_of_unused_rules(const struct gate_options *options,
                                       const struct findings *findings)
{
    for (size_t i = 0; i < options->gate.suppressions.rules.count; i++) {
        const struct suppression *rule = &options->gate.suppressions.rules.items[i];

        if (!rule->used) {
            command_warn("%s: '%s' matches no finding%s", rule->place,
                         rule->id ? rule->id : rule->object,
                         findings->profile->has_only_leading ? ", unless a minor one" : "");
        }
    }
}

void gate_options_release(struct gate_options *options)
{
    free(options->fail_on.items);
    free(options->gate.binaries.items);
    free(options->suppression_paths.items);
    suppressions_release(&options->gate.suppressions);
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

bool gate_options_parse_verdicts(const char *option, const string_list *lists, unsigned *set,
                                 struct error *error)
{
    const char *names[VERDICT_COUNT];

    for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++) {
        names[verdict] = verdict_name(verdict);
    }
    return parse_name_set(option, lists, names, VERDICT_COUNT, set, error);
}

static bool parse_changes(const string_list *lists, unsigned *set, struct error *error)
{
    const char *names[CHANGE_KIND_COUNT];

    for (enum change_kind kind = 0; kind < CHANGE_KIND_COUNT; kind++) {
        names[kind] = change_name(kind);
    }
    return parse_name_set("--fail-on", lists, names, CHANGE_KIND_COUNT, set, error);
}

bool gate_options_prepare(struct gate_options *options, struct error *error)
{
    struct gate *gate = &options->gate;
    bool ready = options->on_changes ? parse_changes(&options->fail_on, &gate->failing, error)
                                     : gate_options_parse_verdicts("--fail-on", &options->fail_on,
                                                                   &gate->failing, error);

    gate->span = options->double_lines ? SPAN_DOUBLE : SPAN_SINGLE;
    for (size_t i = 0; ready && i < options->suppression_paths.count; i++) {
        ready = suppressions_load(&gate->suppressions, options->suppression_paths.items[i], error);
    }
    return ready;
}

int gate_options_exit_status(struct gate_matches matches, const struct gaps *gaps, bool quiet)
{
    if (matches.count == 0) {
        return gaps->lines.count ? EXIT_PARTIAL : EXIT_DONE;
    }
    if (!quiet) {
        command_warn("--fail-on matched %zu finding%s, led by %s (%s, id %s)", matches.count,
                     text_plural(matches.count), matches.first->object, matches.why,
                     matches.first->id.text);
    }
    return EXIT_MATCHED;
}
