#include "cli/sources/save.h"

struct merge_options {
    const char *output;
    string_list keep;
    struct source_options sources;
};

static const struct option_spec specs[] = {
    {'o', "output", "FILE", OPTION_OUTPUT, offsetof(struct merge_options, output),
     "the profile to write"},
    {0, "keep", "DIMENSIONS", OPTION_LIST, offsetof(struct merge_options, keep), KEEP_HELP},
    {0},
};

static void merge_options_release(struct merge_options *options)
{
    free(options->keep.items);
    source_options_release(&options->sources);
}

extern const struct command merge_command;

static bool output_precedes_sources(const struct merge_options *options, int argc, char **argv)
{
    const string_list *paths = &options->sources.paths;

    for (int i = 0; paths->count > 0 && i + 1 < argc; i++) {
        if (argv[i] == options->output) {
            return argv[i + 1] == paths->items[0];
        }
    }
    return false;
}

static int run(int argc, char **argv)
{
    CLEANUP(merge_options_release) struct merge_options options = {0};
    const struct option_group groups[] = {
        {"Options", specs, &options},
        source_option_group(&options.sources),
        source_reading_option_group(&options.sources.reading),
    };
    struct source_request request;
    struct error error;
    int status;

    if (!options_parse(&merge_command, groups, LENGTH_OF(groups), argc, argv,
                       &options.sources.paths, &status)) {
        return status;
    }
    if (!options.output) {
        command_warn("merge needs -o FILE.hitmap");
        return EXIT_USAGE;
    }
    if (!sources_storing_request(&options.keep, &request, &error)) {
        return command_fail(&error);
    }
    const struct profile_output output = {
        .path = options.output,
        .precedes_inputs = output_precedes_sources(&options, argc, argv),
    };
    return sources_save(&options.sources, request, output);
}

const struct command merge_command = {
    .name = "merge",
    .summary = "merge recordings and profiles into one profile",
    .usage = "SOURCE... -o FILE.hitmap",
    .description =
        "Merges any mix of recordings, profiles and folders. Each recording counts once, and\n"
        "the result does not depend on the order or grouping. It keeps the dimensions that\n"
        "all of its sources kept.",
    .examples =
        "hitmap merge profiles/ -o fleet.hitmap\n"
        "hitmap merge --cluster reporter.conf --since yesterday --until today -o day.hitmap",
    .run = run,
    .writes = FILE_KIND_PROFILE,
};
