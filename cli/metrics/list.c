#include "cli/metrics/planning.h"
#include "cli/metrics/subcommands.h"
#include "cli/output.h"

static const struct table_column columns[] = {
    {.title = "Metric", .key = "name", .flags = COLUMN_LEFT},
    {.title = "Level", .key = "level"},
    {.title = "Unit", .key = "unit", .flags = COLUMN_LEFT},
    {.title = "Groups", .key = "groups", .flags = COLUMN_LEFT, .max_width = 40},
    {.title = "Description", .key = "description", .flags = COLUMN_LEFT, .max_width = 70},
    {.key = "problem"},
};

static void add_metric_list(struct document *document, const struct planning *planning)
{
    struct section *facts =
        document_add_facts(document, &document->root, STYLE(.only = FORMAT_JSON));
    struct table *table =
        document_add_table(document, &document->root, STYLE(.key = "metrics"), SHAPE(columns, 0));

    document_add_key(document, facts, "schema", value_count(1));
    document_add_key(document, facts, "model", value_text(planning->catalog->model));
    for (size_t i = 0; i < planning->catalog->metrics.count; i++) {
        const struct metric *metric = &planning->catalog->metrics.items[i];

        if (planning->choices[i] != METRIC_NOT_CHOSEN) {
            document_add_row(
                document, table,
                (struct value[]){value_text(metric->name),
                                 metric->level ? value_count(metric->level) : value_absent(),
                                 value_text(metric->unit), value_text(metric->groups),
                                 value_text(metric->description), value_text(metric->problem)});
        }
    }
}

static int run(int argc, char **argv)
{
    CLEANUP(planning_options_release) struct planning_options options = {0};
    CLEANUP(planning_release) struct planning planning = {0};
    AUTO_DOCUMENT struct document document = {.title = "hitmap metrics list"};
    struct output_options output = {0};
    const struct option_group groups[] = {planning_catalog_option_group(&options),
                                          output_option_group(&output)};
    struct error error;
    int status;

    if (!options_parse(&metrics_list_command, groups, LENGTH_OF(groups), argc, argv, NULL,
                       &status)) {
        return status;
    }
    if (!output_validate(&output, NULL, &error) ||
        !planning_choose(&options, "all", &planning, &error)) {
        return command_fail(&error);
    }
    add_metric_list(&document, &planning);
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
