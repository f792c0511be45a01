/* What every subcommand is made of. Each commands/NAME.c defines `NAME_command`. */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include "cli/overwrite.h"
#include "common/util/error.h"

enum exit_status {
    EXIT_DONE = 0,
    EXIT_FAILED = 1,
    EXIT_USAGE = 2,
    EXIT_PARTIAL = 3,
    EXIT_MATCHED = 4, /* --fail-on; wins over EXIT_PARTIAL */
};

struct command {
    const char *name;    /* as typed: "c2c", or "cluster init" */
    const char *summary; /* one line, for lists of commands */
    const char *usage;   /* what follows "hitmap NAME" */
    const char *description;
    const char *examples; /* whole command lines, one per line */
    /* argv holds what follows the name. NULL if it has subcommands. */
    int (*run)(int argc, char **argv);
    const struct command *const *subcommands; /* ends with NULL */
    enum file_kind writes;                    /* what its --output is */
    bool deletes; /* what it selects: so a bound or a value that selects everything is refused */
};

/* Runs the command, or the subcommand that argv names. */
int command_dispatch(const struct command *command, int argc, char **argv);

/* Prints the error and returns its exit status. */
int command_fail(const struct error *error);

/*
 * One line on standard error, made safe for a terminal. False if it could only say "out of memory".
 */
bool command_warn(const char *format, ...) PRINTF_LIKE(1);

#endif
