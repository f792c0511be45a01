#include "reporter/metrics/list_view.h"

static const struct table_column columns[] = {
    {.title = "Metric", .key = "name", .flags = COLUMN_LEFT},
    {.title = "Level", .key = "level"},
    {.title = "Unit", .key = "unit", .flags = COLUMN_LEFT},
    {.title = "Groups", .key = "groups", .flags = COLUMN_LEFT | COLUMN_CUT_END, .max_width = 40},
    {.title = "Description",
     .key = "description",
     .flags = COLUMN_LEFT | COLUMN_CUT_END,
     .max_width = 70},
    {.key = "problem"},
};

void metrics_add_list(struct document *document, const struct catalog *catalog,
                      const enum metric_choice *choices)
{
    struct section *facts =
        document_add_facts(document, &document->root, STYLE(.only = FORMAT_JSON));
    struct table *table =
        document_add_table(document, &document->root, STYLE(.key = "metrics"), SHAPE(columns, 0));

    document_add_key(document, facts, "schema", value_count(JSON_SCHEMA));
    document_add_key(document, facts, "model", value_text(catalog->model));
    for (size_t i = 0; i < catalog->metrics.count; i++) {
        const struct metric *metric = &catalog->metrics.items[i];

        if (choices[i] != METRIC_NOT_CHOSEN) {
            document_add_row(
                document, table,
                (struct value[]){value_text(metric->name),
                                 metric->level ? value_count(metric->level) : value_absent(),
                                 value_text(metric->unit), value_text(metric->groups),
                                 value_text(metric->description), value_text(metric->problem)});
        }
    }
}
