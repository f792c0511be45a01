#include "cli/options.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "common/util/text.h"
#include "common/util/timestamp.h"

enum {
    HELP_COLUMN = 30
};

struct parser {
    const struct command *command;
    const struct option_group *groups;
    size_t group_count;
    char **next; /* the words that are left */
    char **end;
    bool wants_help;
    string_list inputs; /* the arguments, and the values of options, that may name what is read */
};

struct match {
    const struct option_spec *spec;
    void *field;
    bool negated;
};

/* By letter if there is one, else by the first `length` bytes of `name`. */
static struct match find_option(const struct parser *parser, char letter, const char *name,
                                size_t length)
{
    for (size_t i = 0; i < parser->group_count; i++) {
        const struct option_group *group = &parser->groups[i];

        for (const struct option_spec *spec = group->specs; spec->name; spec++) {
            if (letter ? spec->letter == letter
                       : strlen(spec->name) == length && strncmp(spec->name, name, length) == 0) {
                return (struct match){.spec = spec, .field = (char *)group->target + spec->offset};
            }
        }
    }
    return (struct match){0};
}

static bool is_shadowed(const struct parser *parser, const struct option_spec *spec)
{
    return find_option(parser, 0, spec->name, strlen(spec->name)).spec != spec;
}

static bool refuse_option(const struct parser *parser, const char *word, struct error *error)
{
    CLEANUP(buffer_release) struct buffer names = {0};

    for (size_t i = 0; i < parser->group_count; i++) {
        for (const struct option_spec *spec = parser->groups[i].specs; spec->name; spec++) {
            if (!is_shadowed(parser, spec)) {
                buffer_printf(&names, "--%s ", spec->name);
            }
        }
    }
    return failure_usage(error, "unknown option '%.100s'; hitmap %s takes: %s--help", word,
                         parser->command->name, buffer_text(&names));
}

static bool parse_real(const char *text, double *value, struct error *error)
{
    char *end;

    *value = strtod(text, &end);
    return (end != text && !*end && isfinite(*value) && *value >= 0) ||
           failure_usage(error, "'%s' is not a number of 0 or more", text);
}

/* A recording of no length would be taken for one with no end. */
static bool parse_duration(const struct option_spec *spec, const char *text, uint64_t *duration_ns,
                           struct error *error)
{
    return timestamp_parse_duration(text, duration_ns, error) &&
           (*duration_ns > 0 || spec->kind != OPTION_TIME_LIMIT ||
            failure_usage(
                error,
                "'%s' would set no bound; write a length such as 10s, or leave the option out",
                text));
}

/* Time 0 stands for no bound. */
static bool parse_time(const struct option_spec *spec, const char *text, uint64_t *time_ns,
                       struct error *error)
{
    return timestamp_parse(text, timestamp_now(), time_ns, error) &&
           (*time_ns != 0 || spec->kind == OPTION_START_TIME ||
            failure_usage(error,
                          "'%s' is no time after the start of 1970; write one such as 2026-01-31 "
                          "or now, or leave the option out to set none",
                          text));
}

static bool store_value(const struct match *match, const char *value, struct error *error)
{
    switch (match->spec->kind) {
    case OPTION_TEXT:
    case OPTION_OUTPUT:
    case OPTION_NIGHTS:
        *(const char **)match->field = value;
        return true;
    case OPTION_LIST:
    case OPTION_PATTERNS:
        return ARRAY_PUSH((string_list *)match->field, value) || failure_memory(error);
    case OPTION_NUMBER:
        return text_parse_u64(value, match->field) ||
               failure_usage(error, "'%s' is not a whole number", value);
    case OPTION_REAL:
        return parse_real(value, match->field, error);
    case OPTION_TIME:
    case OPTION_START_TIME:
        return parse_time(match->spec, value, match->field, error);
    case OPTION_DURATION:
    case OPTION_TIME_LIMIT:
        return parse_duration(match->spec, value, match->field, error);
    default:
        return true;
    }
}

static void store_switch(const struct match *match)
{
    if (match->spec->kind == OPTION_FLAG) {
        *(bool *)match->field = !match->negated;
    } else if (match->spec->kind == OPTION_CHOICE) {
        *(enum choice *)match->field = match->negated ? CHOICE_NO : CHOICE_YES;
    } else if (match->spec->kind == OPTION_REPEATS) {
        *(uint64_t *)match->field += 1;
    }
}

static bool is_among(const char *word, const char *const *words)
{
    while (*words && strcmp(*words, word) != 0) {
        words++;
    }
    return *words != NULL;
}

static bool is_long_option(const struct parser *parser, const char *word)
{
    return text_starts_with(word, "--") &&
           find_option(parser, 0, word + 2, strcspn(word + 2, "=")).spec;
}

/* An unset variable gives an empty word if it is quoted, and else lets the next option slide in. */
static bool take_value(struct parser *parser, const struct option_spec *spec, const char *attached,
                       const char **value, struct error *error)
{
    bool may_be_empty = !parser->command->deletes && spec->kind != OPTION_OUTPUT &&
                        spec->kind != OPTION_NIGHTS && spec->kind != OPTION_PATTERNS;

    if (!attached && (parser->next == parser->end || is_long_option(parser, *parser->next))) {
        return failure_usage(error, "--%s needs a value: %s", spec->name, spec->value_name);
    }
    *value = attached ? attached : *parser->next++;
    return **value || may_be_empty ||
           failure_usage(error,
                         "--%s is empty, as from an unset variable; write --%s %s, or leave it out",
                         spec->name, spec->name, spec->value_name);
}

static bool names_input(const struct option_spec *spec)
{
    static const char *const value_names[] = {"FILE", "SOURCE", "RECORDING", "PROGRAM", NULL};

    return spec->kind != OPTION_OUTPUT && is_among(spec->value_name, value_names);
}

/* `attached` is the value that came in the option's own word, or NULL. */
static bool apply(struct parser *parser, const struct match *match, const char *attached,
                  struct error *error)
{
    const struct option_spec *spec = match->spec;
    const char *value;

    if (!spec->value_name) {
        store_switch(match);
        return !attached || failure_usage(error, "--%s takes no value", spec->name);
    }
    if (!take_value(parser, spec, attached, &value, error)) {
        return false;
    }
    if (names_input(spec) && !ARRAY_PUSH(&parser->inputs, value)) {
        return failure_memory(error);
    }
    return store_value(match, value, error) || failure_within(error, "--%s", spec->name);
}

static bool parse_long(struct parser *parser, const char *word, struct error *error)
{
    const char *name = word + 2;
    size_t length = strcspn(name, "=");
    struct match match = find_option(parser, 0, name, length);

    if (!match.spec && text_starts_with(name, "no-")) {
        match = find_option(parser, 0, name + 3, length - 3);
        match.negated = true;
        if (match.spec && (match.spec->value_name || match.spec->kind == OPTION_REPEATS)) {
            match.spec = NULL;
        }
    }
    if (!match.spec) {
        return refuse_option(parser, word, error);
    }
    return apply(parser, &match, name[length] ? name + length + 1 : NULL, error);
}

static bool parse_letters(struct parser *parser, const char *word, struct error *error)
{
    for (const char *letter = word + 1; *letter; letter++) {
        struct match match = find_option(parser, *letter, "", 0);

        if (!match.spec) {
            return refuse_option(parser, word, error);
        }
        if (match.spec->value_name) {
            return apply(parser, &match, letter[1] ? letter + 1 : NULL, error);
        }
        store_switch(&match);
    }
    return true;
}

static bool parse_words(struct parser *parser, string_list *arguments, struct error *error)
{
    bool options_ended = false;
    bool parsed = true;

    while (parsed && !parser->wants_help && parser->next < parser->end) {
        const char *word = *parser->next++;

        if (options_ended || word[0] != '-' || word[1] == '\0') {
            if (!arguments) {
                return failure_usage(error, "hitmap %s takes no argument such as '%s'",
                                     parser->command->name, word);
            }
            parsed = (ARRAY_PUSH(arguments, word) && ARRAY_PUSH(&parser->inputs, word)) ||
                     failure_memory(error);
        } else if (strcmp(word, "--") == 0) {
            options_ended = true;
        } else if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
            parser->wants_help = true;
        } else if (word[1] == '-') {
            parsed = parse_long(parser, word, error);
        } else {
            parsed = parse_letters(parser, word, error);
        }
    }
    return parsed;
}

/* Prints each line of `text`; the first goes on from column `used`. */
static void print_indented(const char *text, int indent, int used)
{
    while (*text) {
        size_t length = strcspn(text, "\n");

        (void)printf("%*s%.*s\n", indent - used, "", (int)length, text);
        text += length + (text[length] ? 1 : 0);
        used = 0;
    }
}

static void print_option(const struct parser *parser, const struct option_spec *spec)
{
    bool has_letter = spec->letter && find_option(parser, spec->letter, "", 0).spec == spec;
    int used = has_letter ? printf("  -%c, ", spec->letter) : printf("      ");

    used += printf("--%s%s", spec->kind == OPTION_CHOICE ? "[no-]" : "", spec->name);
    if (spec->value_name) {
        used += printf(" %s", spec->value_name);
    }
    if (used + 2 > HELP_COLUMN) {
        (void)putchar('\n');
        used = 0;
    }
    print_indented(spec->help, HELP_COLUMN, used);
}

static void print_help(const struct parser *parser)
{
    const struct command *command = parser->command;

    (void)printf("Usage: hitmap %s %s\n\n%s\n", command->name, command->usage,
                 command->description);
    for (size_t i = 0; i < parser->group_count; i++) {
        (void)printf("\n%s:\n", parser->groups[i].title);
        for (const struct option_spec *spec = parser->groups[i].specs; spec->name; spec++) {
            if (!is_shadowed(parser, spec)) {
                print_option(parser, spec);
            }
        }
    }
    (void)printf("\nExamples:\n");
    print_indented(command->examples, 2, 0);
}

/* The value of the command's one option of this kind of text, or NULL. */
static const char *text_of(const struct parser *parser, enum option_kind kind)
{
    for (size_t i = 0; i < parser->group_count; i++) {
        const struct option_group *group = &parser->groups[i];

        for (const struct option_spec *spec = group->specs; spec->name; spec++) {
            if (spec->kind == kind && !is_shadowed(parser, spec)) {
                return *(const char **)((char *)group->target + spec->offset);
            }
        }
    }
    return NULL;
}

static bool check_outputs(const struct parser *parser, struct error *error)
{
    const char *file = text_of(parser, OPTION_OUTPUT);
    const char *nights = text_of(parser, OPTION_NIGHTS);

    return (!file || overwrite_check(file, parser->command->writes, &parser->inputs, error)) &&
           (!nights || overwrite_check_nights(nights, &parser->inputs, error));
}

bool options_parse(const struct command *command, const struct option_group *groups,
                   size_t group_count, int argc, char **argv, string_list *arguments, int *status)
{
    struct parser parser = {command, groups, group_count, argv, argv + argc, false, {0}};
    struct error error;

    *status = EXIT_DONE;

    bool parsed = parse_words(&parser, arguments, &error) &&
                  (parser.wants_help || check_outputs(&parser, &error));
    free(parser.inputs.items);
    if (!parsed) {
        *status = command_fail(&error);
        return false;
    }
    if (parser.wants_help) {
        print_help(&parser);
    }
    return !parser.wants_help;
}
