/*
 * Command-line options, described by tables from which --help is also made.
 *
 * Options and arguments mix freely; "--" ends the options. A value follows as "--name=V",
 * "--name V", "-nV" or "-n V". Long names must be typed whole, so that a new option never breaks a
 * script. Strings are borrowed from argv.
 *
 * Slips are refused here, so in every command and before any work: an empty value, and an output
 * that overwrite.h forbids. For that, a command's inputs are its arguments and
 * the options whose value is called FILE, SOURCE, RECORDING or PROGRAM.
 */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include "cli/command.h"
#include "common/util/arena.h"
#include "common/util/array.h"

enum option_kind {
    OPTION_FLAG,     /* bool; --no-NAME clears it */
    OPTION_CHOICE,   /* enum choice: tells --NAME and --no-NAME from neither */
    OPTION_REPEATS,  /* uint64_t: how often it was given */
    OPTION_TEXT,     /* const char * */
    OPTION_LIST,     /* string_list, one item per use; the caller frees its items */
    OPTION_NUMBER,   /* uint64_t */
    OPTION_REAL,     /* double, finite and not negative */
    OPTION_TIME,     /* uint64_t nanoseconds since 1970; see timestamp_parse */
    OPTION_DURATION, /* uint64_t nanoseconds; see timestamp_parse_duration */
    OPTION_IGNORED,  /* accepted because perf has it; takes a value if it names one */

    OPTION_OUTPUT,     /* as OPTION_TEXT: a file that the command writes */
    OPTION_NIGHTS,     /* as OPTION_TEXT: a folder of nightly reports that it writes */
    OPTION_PATTERNS,   /* as OPTION_LIST, but no item is empty */
    OPTION_START_TIME, /* as OPTION_TIME, but it may be 0, for no bound */
    OPTION_TIME_LIMIT, /* as OPTION_DURATION, but never 0, which would set no bound */
};

enum choice {
    CHOICE_DEFAULT,
    CHOICE_YES,
    CHOICE_NO
};

struct option_spec {
    char letter; /* or 0 */
    const char *name;
    const char *value_name; /* for --help; NULL if it takes no value */
    enum option_kind kind;
    size_t offset; /* of its field in the group's target */
    const char *help;
};

struct option_group {
    const char *title;
    const struct option_spec *specs; /* ends with an entry that has no name */
    void *target;                    /* holds the defaults on entry */
};

/*
 * Fills the groups' targets and appends the other arguments to `arguments`, which may be NULL if
 * the command takes none. Where two groups have one name or letter, the earlier wins. Returns false
 * when the command should end with `status`: after --help, or after an error that it has printed.
 */
MUST_CHECK bool options_parse(const struct command *command, const struct option_group *groups,
                              size_t group_count, int argc, char **argv, string_list *arguments,
                              int *status);

/*
 * Appends the words that would give the group's flags, texts, lists, numbers and times the values
 * that they have. The arena or the target owns them. False when memory runs out.
 */
MUST_CHECK bool options_append_words(struct option_group group, struct arena *arena,
                                     string_list *words);

#endif
