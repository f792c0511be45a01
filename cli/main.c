#include <malloc.h>
#include <stdio.h>
#include <string.h>

#include "cli/command.h"

#define COMMAND(name) extern const struct command name##_command;
#include "command_list.h"
#undef COMMAND

static const struct command *const commands[] = {
#define COMMAND(name) &name##_command,
#include "command_list.h"
#undef COMMAND
    NULL,
};

static const struct command hitmap = {
    .name = "",
    .usage = "COMMAND [OPTION]... [SOURCE]...",
    .description = "perf c2c, perf mem and perf report for a whole fleet.",
    .examples = "hitmap demo\n"
                "hitmap record -- ./server\n"
                "hitmap hunt perf.data\n"
                "hitmap hunt --cluster reporter.conf --since yesterday",
    .subcommands = commands,
};

static int run(int argc, char **argv)
{
    if (argc > 0 && (strcmp(argv[0], "--version") == 0 || strcmp(argv[0], "version") == 0)) {
        (void)puts("hitmap " HITMAP_VERSION);
        return EXIT_DONE;
    }
    if (argc > 0 && strcmp(argv[0], "help") == 0) {
        char help[] = "--help";

        /* "help cluster init" becomes "cluster init --help". */
        memmove(argv, argv + 1, (size_t)(argc - 1) * sizeof(*argv));
        argv[argc - 1] = help;
        return command_dispatch(&hitmap, argc, argv);
    }
    return command_dispatch(&hitmap, argc, argv);
}

/* Each recording fills and frees tables of a few megabytes: reuse that memory, not fault it in. */
static void keep_freed_memory(void)
{
    (void)mallopt(M_MMAP_THRESHOLD, 4 << 20);
    (void)mallopt(M_TRIM_THRESHOLD, 32 << 20);
}

int main(int argc, char **argv)
{
    keep_freed_memory();

    int status = run(argc > 0 ? argc - 1 : 0, argv + 1);

    if (fflush(stdout) != 0) {
        struct error error;

        error_set_errno(&error, "cannot write to standard output");
        return command_fail(&error);
    }
    return status;
}
