#include <stdio.h>

#include "cli/options.h"
#include "demo/story.h"

extern const struct command demo_command;

struct demo_options {
    bool simulate;
    bool keep;
    bool serve;
    const char *listen;
};

static const struct option_spec specs[] = {
    {0, "simulate", NULL, OPTION_FLAG, offsetof(struct demo_options, simulate),
     "use simulated recordings, and do not run the program"},
    {0, "keep", NULL, OPTION_FLAG, offsetof(struct demo_options, keep),
     "keep the temporary folder, to try other commands on it"},
    {0, "serve", NULL, OPTION_FLAG, offsetof(struct demo_options, serve),
     "then leave hitmap serve running on its data, until Ctrl-C"},
    {0, "listen", "HOST:PORT", OPTION_TEXT, offsetof(struct demo_options, listen),
     "where it listens, on loopback (default 127.0.0.1:7471); implies --serve"},
    {0},
};

static int run(int argc, char **argv)
{
    struct demo_options options = {0};
    struct option_group group = {"Options", specs, &options};
    struct sandbox sandbox;
    struct error error;
    int status;

    if (!options_parse(&demo_command, &group, 1, argc, argv, NULL, &status)) {
        return status;
    }
    bool done =
        sandbox_open(&sandbox, options.keep, stdout, &error) &&
        story_run(&sandbox, options.simulate, &error) &&
        (!(options.serve || options.listen) || story_serve(&sandbox, options.listen, &error));
    status = done ? EXIT_DONE : command_fail(&error);
    if (!sandbox_close(&sandbox, &error)) {
        command_warn("%s", error.message);
    }
    return status;
}

const struct command demo_command = {
    .name = "demo",
    .summary = "find and fix false sharing in a small fleet, all on this machine",
    .usage = "[OPTION]...",
    .description =
        "Starts shards on loopback, records a small program with false sharing as several hosts,\n"
        "and hunts; then applies the patch of hitmap fix, records again and compares run times.\n"
        "Needs no input and no PMU. Where perf or a second CPU is unavailable, it says so and "
        "uses\n"
        "simulated recordings.",
    .examples = "hitmap demo\n"
                "hitmap demo --serve\n"
                "hitmap demo --simulate --keep",
    .run = run,
};
