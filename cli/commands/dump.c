#include "reporter/dump/dump.h"

#include <string.h>

#include "cli/output.h"
#include "common/profile/profile_file.h"

static const struct option_spec specs[] = {
    {'o', "output", "FILE", OPTION_OUTPUT, offsetof(struct output_options, path),
     "write to FILE instead of standard output"},
    {0, "format", "FORMAT", OPTION_TEXT, offsetof(struct output_options, format_name),
     "json, which is the only one"},
    {0},
};

extern const struct command dump_command;

static bool dump(const char *path, const struct output_options *output, struct error *error)
{
    const struct profile_needs everything = {ALL_TABLES, DIMENSION_ALL};
    CLEANUP(document_release) struct document document = {0};
    AUTO_PROFILE struct profile *profile = NULL;

    if (!profile_load(strcmp(path, "-") == 0 ? "/dev/stdin" : path, everything, &profile, error)) {
        return false;
    }
    if (profile->newest_format > PROFILE_FORMAT) {
        command_warn("warning: %s is of format %u; what came after format %d is not shown", path,
                     profile->newest_format, PROFILE_FORMAT);
    }
    dump_add_profile(&document, profile);
    return output_document(output, &document, error);
}

static int run(int argc, char **argv)
{
    struct output_options output = {.format_name = "json"};
    struct option_group group = {"Options", specs, &output};
    AUTO_ARRAY string_list paths = {0};
    struct error error;
    int status;

    if (!options_parse(&dump_command, &group, 1, argc, argv, &paths, &status)) {
        return status;
    }
    if (paths.count != 1 || strcmp(output.format_name, "json") != 0) {
        command_warn("dump takes one profile, and writes JSON");
        return EXIT_USAGE;
    }
    return dump(paths.items[0], &output, &error) ? EXIT_DONE : command_fail(&error);
}

const struct command dump_command = {
    .name = "dump",
    .summary = "print every table and column of a profile, as JSON",
    .usage = "PROFILE",
    .description =
        "Prints a .hitmap file as it is stored, by the names of proto/profile.proto. A cell that\n"
        "refers to another table holds the \"row\" of that table, or null.",
    .examples = "hitmap dump web-1.hitmap | jq '.tables.lines[] | [.name, .counts.local_hitm]'",
    .run = run,
};
