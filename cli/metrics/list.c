#include "cli/metrics/planning_options.h"
#include "cli/metrics/subcommands.h"
#include "cli/output.h"
#include "reporter/metrics/list_view.h"

static int run(int argc, char **argv)
{
    CLEANUP(planning_options_release) struct planning_options options = {0};
    CLEANUP(planning_release) struct planning planning = {0};
    AUTO_DOCUMENT struct document document = {.title = "hitmap metrics list"};
    struct output_options output = {0};
    const struct option_group groups[] = {planning_options_for_catalog(&options),
                                          output_option_group(&output)};
    struct error error;
    int status;

    if (!options_parse(&metrics_list_command, groups, LENGTH_OF(groups), argc, argv, NULL,
                       &status)) {
        return status;
    }
    if (!output_validate(&output, NULL, &error) ||
        !planning_options_choose(&options, "all", &planning, &error)) {
        return command_fail(&error);
    }
    metrics_add_list(&document, planning.catalog, planning.choices);
    return output_document(&output, &document, &error) ? EXIT_DONE : command_fail(&error);
}

const struct command metrics_list_command = {
    .name = "metrics list",
    .summary = "list a CPU model's metrics and their groups",
    .usage = "--event-dir DIR [OPTIONS]",
    .description = "Lists the names that -M takes, with each metric's level in the topdown tree.",
    .examples = "hitmap metrics list --event-dir perfmon --cpu-model SPR\n"
                "hitmap metrics list --event-dir perfmon -M contention",
    .run = run,
};
