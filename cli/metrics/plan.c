#include "cli/metrics/planning_options.h"
#include "cli/metrics/subcommands.h"
#include "cli/output.h"
#include "reporter/metrics/plan_view.h"

static int run(int argc, char **argv)
{
    CLEANUP(planning_options_release) struct planning_options options = {0};
    CLEANUP(planning_release) struct planning planning = {0};
    AUTO_DOCUMENT struct document document = {.title = "hitmap metrics plan"};
    struct output_options output = {0};
    const struct option_group groups[] = {planning_options_for_catalog(&options),
                                          planning_options_for_counters(&options),
                                          output_option_group(&output)};
    struct error error;
    int status;

    if (!options_parse(&metrics_plan_command, groups, LENGTH_OF(groups), argc, argv, NULL,
                       &status)) {
        return status;
    }
    if (!output_validate(&output, NULL, &error) ||
        !planning_options_choose(&options, NULL, &planning, &error)) {
        return command_fail(&error);
    }
    /* A machine with no counters at all can only be planning for another like it. */
    bool runs_here = !options.cpu_model && this_machine_has_core_pmu(planning.catalog);
    if (!planning_options_plan(&options, runs_here, &planning, &error)) {
        return command_fail(&error);
    }
    planning_options_warn_of_left_out(&planning);
    plan_view_add(&document, &planning.plan);
    return output_document(&output, &document, &error) ? EXIT_DONE : command_fail(&error);
}

const struct command metrics_plan_command = {
    .name = "metrics plan",
    .summary = "pack the events of metrics into groups, and print the perf stat command",
    .usage = "--event-dir DIR -M LIST [OPTIONS]",
    .description = "Prints the groups, their counters and the share of time that each will run,\n"
                   "then a perf stat command. Each metric that fits one group stays whole in one.",
    .examples =
        "hitmap metrics plan --event-dir perfmon -M contention\n"
        "hitmap metrics plan --event-dir perfmon --cpu-model SPR -M TopdownL6 --split-metrics\n"
        "hitmap metrics plan --event-dir zen4.json --counters 6 -M TopdownL2",
    .run = run,
};
