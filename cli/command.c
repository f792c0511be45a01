#include "cli/command.h"

#include <stdio.h>
#include <string.h>

#include "common/util/basics.h"
#include "common/util/text.h"

bool command_warn(const char *format, ...)
{
    CLEANUP(buffer_release) struct buffer raw = {0};
    CLEANUP(buffer_release) struct buffer printable = {0};
    va_list arguments;

    va_start(arguments, format);
    buffer_vprintf(&raw, format, arguments);
    va_end(arguments);
    text_append_printable(&printable, buffer_text(&raw));
    (void)fprintf(stderr, "hitmap: %s\n",
                  raw.failed || printable.failed ? "out of memory" : buffer_text(&printable));
    return !raw.failed && !printable.failed;
}

int command_fail(const struct error *error)
{
    command_warn("%s", error->message);
    return error->kind == ERROR_USAGE ? EXIT_USAGE : EXIT_FAILED;
}

static const char *last_word(const char *name)
{
    const char *space = strrchr(name, ' ');

    return space ? space + 1 : name;
}

static void list_subcommands(const struct command *command, FILE *out)
{
    const char *space = command->name[0] ? " " : "";

    (void)fprintf(out, "Usage: hitmap %s%s%s\n\n%s\n\nCommands:\n", command->name, space,
                  command->usage, command->description);
    for (const struct command *const *each = command->subcommands; *each; each++) {
        (void)fprintf(out, "  %-11s %s\n", last_word((*each)->name), (*each)->summary);
    }
    (void)fprintf(out, "\nExamples:\n");
    for (const char *line = command->examples; *line;) {
        size_t length = strcspn(line, "\n");

        (void)fprintf(out, "  %.*s\n", (int)length, line);
        line += length + (line[length] ? 1 : 0);
    }
    (void)fprintf(out, "\nSee 'hitmap %s%sCOMMAND --help' for its options.\n", command->name,
                  space);
}

static int refuse_subcommand(const struct command *command, const char *word)
{
    CLEANUP(buffer_release) struct buffer names = {0};

    for (const struct command *const *each = command->subcommands; *each; each++) {
        buffer_printf(&names, "%s%s", names.size ? ", " : "", last_word((*each)->name));
    }
    command_warn("unknown command '%s'; the commands are: %s", word, buffer_text(&names));
    return EXIT_USAGE;
}

int command_dispatch(const struct command *command, int argc, char **argv)
{
    while (!command->run) {
        if (argc == 0) {
            list_subcommands(command, stderr);
            return EXIT_USAGE;
        }
        if (strcmp(argv[0], "--help") == 0 || strcmp(argv[0], "-h") == 0) {
            list_subcommands(command, stdout);
            return EXIT_DONE;
        }
        const struct command *const *found = command->subcommands;
        while (*found && strcmp(last_word((*found)->name), argv[0]) != 0) {
            found++;
        }
        if (!*found) {
            return refuse_subcommand(command, argv[0]);
        }
        command = *found;
        argc--;
        argv++;
    }
    return command->run(argc, argv);
}
