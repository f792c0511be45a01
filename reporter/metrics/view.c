#include "reporter/metrics/view.h"

#include <math.h>
#include <string.h>

#include "reporter/metrics/spread.h"

enum {
    OUTLIERS_NAMED = 3 /* for people; programs get all */
};

static const struct table_column program_columns[] = {
    {.key = "model"},
    {.key = "name"},
    {.key = "level"},
    {.key = "parent"},
    {.key = "unit"},
    {.key = "pooled"},
    {.key = "median"},
    {.key = "min"},
    {.key = "p25"},
    {.key = "p75"},
    {.key = "max"},
    {.key = "hosts"},
    {.key = "hosts_without_value"},
    {.key = "outliers", .only = FORMAT_JSON},
    {.key = "outlying_hosts", .only = FORMAT_CSV},
    {.key = "over_threshold"},
    {.key = "hosts_over_threshold"},
    {.key = "split"},
    {.key = "running_percent"},
    {.key = "problem"},
    {.key = "description", .only = FORMAT_JSON},
};

static const struct table_column host_value_columns[] = {{.key = "host"}, {.key = "value"}};

/* The notes follow: after the unit for one host, and after all of these for more. */
enum {
    CELL_NAME,
    CELL_VALUE,
    CELL_UNIT,
    CELL_MIN,
    CELL_LOWER_QUARTILE,
    CELL_MEDIAN,
    CELL_UPPER_QUARTILE,
    CELL_MAX,
    CELL_HOSTS,
};

static const struct table_column fleet_columns[] = {
    {.title = "Metric", .flags = COLUMN_LEFT | COLUMN_TREE},
    {.title = "Pooled"},
    {.title = "Unit", .flags = COLUMN_LEFT},
    {.title = "Min", .group = "Over hosts"},
    {.title = "25%", .group = "Over hosts"},
    {.title = "Median", .group = "Over hosts"},
    {.title = "75%", .group = "Over hosts"},
    {.title = "Max", .group = "Over hosts"},
    {.title = "Hosts"},
    {.title = "Notes", .flags = COLUMN_LEFT},
};

static const struct table_column one_host_columns[] = {
    {.title = "Metric", .flags = COLUMN_LEFT | COLUMN_TREE},
    {.title = "Value"},
    {.title = "Unit", .flags = COLUMN_LEFT},
    {.title = "Notes", .flags = COLUMN_LEFT},
};

struct model_view {
    struct document *document;
    const struct model_results *model;
    const char *name;
    bool per_host;
    struct spread *spreads; /* one for each metric */
    struct table_shape shape;
};

static struct value copied(struct document *document, const char *text)
{
    return value_text(text ? document_printf(document, "%s", text) : NULL);
}

static bool is_chosen(const struct model_view *view, size_t metric)
{
    return view->model->metrics[metric].choice != METRIC_NOT_CHOSEN;
}

/* The nearest metric above it in the tree that is shown too. */
static size_t shown_parent(const struct model_view *view, size_t index)
{
    const struct metric *metrics = view->model->catalog->metrics.items;
    size_t parent = metrics[index].parent;

    while (parent != NO_METRIC && !is_chosen(view, parent)) {
        parent = metrics[parent].parent;
    }
    return parent;
}

/* Enough places to show three digits of a small ratio, and none for a large count. */
static uint8_t decimals_for(const struct metric *metric, double value)
{
    double size = fabs(value);

    if (strcmp(metric->unit, "%") == 0 || size == 0 || isnan(size)) {
        return 2;
    }
    return size >= 1e5 ? 0 : (uint8_t)fmin(fmax(2, 2 - floor(log10(size))), 9);
}

static struct value shown_number(const struct metric *metric, double value)
{
    return value_real(value, decimals_for(metric, value));
}

/* A problem that only some recordings of a host had left no hole. */
static const char *visible_problem(const struct model_view *view, size_t index)
{
    const struct metric_result *result = &view->model->metrics[index];
    bool has_hole = isnan(result->pooled) || view->spreads[index].count < view->model->hosts.count;

    return has_hole ? result->problem : NULL;
}

/* Each as an object with its value, or as its name alone. */
static struct value outlier_list(const struct model_view *view, const struct spread *spread,
                                 bool with_values)
{
    struct value list = value_empty_list();

    for (size_t i = 0; i < spread->outliers.count; i++) {
        const struct outlier *outlier = &spread->outliers.items[i];
        struct value name = value_text(view->model->hosts.items[outlier->host]);
        const struct member members[] = {{"host", name}, {"value", value_real(outlier->value, 2)}};

        document_append(view->document, &list,
                        with_values ? OBJECT_OF(view->document, members) : name);
    }
    return list;
}

static double value_on_host(const struct metric_result *result, size_t host)
{
    return result->by_host ? result->by_host[host] : NAN;
}

static void add_program_row(const struct model_view *view, struct table *table, size_t index)
{
    struct document *document = view->document;
    const struct model_results *model = view->model;
    const struct metric *metrics = model->catalog->metrics.items;
    const struct metric *metric = &metrics[index];
    const struct metric_result *result = &model->metrics[index];
    const struct spread *spread = &view->spreads[index];
    struct value cells[LENGTH_OF(program_columns)] = {
        value_text(view->name),
        copied(document, metric->name),
        value_known_count(metric->level),
        copied(document, metric->parent != NO_METRIC ? metrics[metric->parent].name : NULL),
        copied(document, metric->unit),
        value_real(result->pooled, 2),
        value_real(spread->median, 2),
        value_real(spread->min, 2),
        value_real(spread->lower_quartile, 2),
        value_real(spread->upper_quartile, 2),
        value_real(spread->max, 2),
        value_count(spread->count),
        value_count(model->hosts.count - spread->count),
        outlier_list(view, spread, true),
        outlier_list(view, spread, false),
        isnan(result->over_threshold) ? value_unknown() : value_bool(result->over_threshold > 0),
        value_count(result->hosts_over_threshold),
        value_bool(result->is_split),
        value_percent(100 * result->least_share, 2),
        copied(document, visible_problem(view, index)),
        copied(document, metric->description),
    };
    struct table_row *row = document_add_row(document, table, cells);

    if (view->per_host) {
        struct table *hosts = document_add_child_table(document, row, "by_host", FOR_PROGRAMS,
                                                       SHAPE(host_value_columns, 0));

        for (size_t i = 0; i < model->hosts.count; i++) {
            document_add_row(document, hosts,
                             (struct value[]){value_text(model->hosts.items[i]),
                                              value_real(value_on_host(result, i), 2)});
        }
    }
}

static void start_note(struct buffer *notes)
{
    buffer_append_text(notes, notes->size ? "; " : "");
}

static struct value notes_of(const struct model_view *view, size_t index)
{
    CLEANUP(buffer_release) struct buffer notes = {0};
    const struct metric *metric = &view->model->catalog->metrics.items[index];
    const struct metric_result *result = &view->model->metrics[index];
    const struct spread *spread = &view->spreads[index];
    const char *problem = visible_problem(view, index);

    if (metric->level > 1 && (metric->parent == NO_METRIC || !is_chosen(view, metric->parent))) {
        buffer_printf(&notes, "level %zu", metric->level);
    }
    if (result->over_threshold > 0) {
        start_note(&notes);
        buffer_append_text(&notes, "over threshold");
    } else if (result->hosts_over_threshold) {
        start_note(&notes);
        buffer_printf(&notes, "over threshold on %zu", result->hosts_over_threshold);
    }
    if (spread->outliers.count) {
        start_note(&notes);
    }
    for (size_t i = 0; i < spread->outliers.count && i < OUTLIERS_NAMED; i++) {
        const struct outlier *outlier = &spread->outliers.items[i];

        buffer_printf(&notes, "%s%s (%.*f)",
                      i ? ", " : "outlying: ", view->model->hosts.items[outlier->host],
                      decimals_for(metric, outlier->value), outlier->value);
    }
    if (spread->outliers.count > OUTLIERS_NAMED) {
        buffer_printf(&notes, " and %zu more", spread->outliers.count - OUTLIERS_NAMED);
    }
    if (result->is_split) {
        start_note(&notes);
        buffer_append_text(&notes, "split");
    }
    if (problem) {
        start_note(&notes);
        buffer_append_text(&notes, problem);
    }
    return value_text(document_copy(view->document, &notes));
}

static struct table *add_aligned_table(const struct model_view *view, struct table_row *row)
{
    struct table_shape shape = view->shape;

    shape.flags = TABLE_ALIGNED;
    return document_add_child_table(view->document, row, NULL, FOR_PEOPLE, shape);
}

static void add_host_rows(const struct model_view *view, struct table_row *row, size_t index)
{
    const struct metric *metric = &view->model->catalog->metrics.items[index];
    struct table *table = add_aligned_table(view, row);

    for (size_t i = 0; i < view->model->hosts.count; i++) {
        struct value cells[LENGTH_OF(fleet_columns)] = {
            DOCUMENT_TEXT(view->document, "on %s", view->model->hosts.items[i]),
            shown_number(metric, value_on_host(&view->model->metrics[index], i)),
        };

        document_add_toned_row(view->document, table, TONE_FAINT, cells);
    }
}

static struct table_row *add_people_row(const struct model_view *view, struct table *table,
                                        size_t index)
{
    const struct metric *metric = &view->model->catalog->metrics.items[index];
    const struct metric_result *result = &view->model->metrics[index];
    const struct spread *spread = &view->spreads[index];
    struct value cells[LENGTH_OF(fleet_columns)] = {
        [CELL_NAME] = copied(view->document, metric->name),
        [CELL_VALUE] = shown_number(metric, result->pooled),
        [CELL_UNIT] = copied(view->document, metric->unit),
        [CELL_MIN] = shown_number(metric, spread->min),
        [CELL_LOWER_QUARTILE] = shown_number(metric, spread->lower_quartile),
        [CELL_MEDIAN] = shown_number(metric, spread->median),
        [CELL_UPPER_QUARTILE] = shown_number(metric, spread->upper_quartile),
        [CELL_MAX] = shown_number(metric, spread->max),
        [CELL_HOSTS] = value_count(spread->count),
    };

    cells[view->shape.column_count - 1] = notes_of(view, index);

    struct table_row *row = document_add_toned_row(
        view->document, table, result->over_threshold > 0 ? TONE_WARNING : TONE_PLAIN, cells);
    if (view->per_host && view->model->hosts.count > 1) {
        add_host_rows(view, row, index);
    }
    return row;
}

static void add_branch(const struct model_view *view, struct table *table, size_t index)
{
    struct table_row *row = add_people_row(view, table, index);
    struct table *children = NULL;

    for (size_t i = 0; i < view->model->catalog->metrics.count; i++) {
        if (is_chosen(view, i) && shown_parent(view, i) == index) {
            children = children ? children : add_aligned_table(view, row);
            add_branch(view, children, i);
        }
    }
}

/* Returns whether there was any metric to show. */
static bool add_people_table(const struct model_view *view, struct section *parent, bool is_topdown)
{
    const struct catalog *catalog = view->model->catalog;
    struct section_style style = {.title = is_topdown ? "Topdown" : "Metrics"};
    struct table *table = NULL;

    for (size_t i = 0; i < catalog->metrics.count; i++) {
        if (is_chosen(view, i) && (catalog->metrics.items[i].level > 0) == is_topdown &&
            shown_parent(view, i) == NO_METRIC) {
            table = table ? table : document_add_table(view->document, parent, style, view->shape);
            add_branch(view, table, i);
        }
    }
    return table != NULL;
}

static void add_model_notes(const struct model_view *view, struct section *group)
{
    const struct model_results *model = view->model;
    bool any_is_split = false;

    for (size_t i = 0; i < model->catalog->metrics.count; i++) {
        any_is_split |= is_chosen(view, i) && model->metrics[i].is_split;
    }
    if (any_is_split) {
        document_add_paragraph(
            view->document, group, STYLE(.tone = TONE_FAINT),
            "A split metric combines counts from groups that took turns, so it is only "
            "as exact as the load was steady.");
    }
    if (model->assumed_count) {
        document_add_paragraph(
            view->document, group, STYLE(.tone = TONE_WARNING),
            "%zu of %zu recordings do not name their CPU model, and are taken to be from "
            "%s. --cpu-model sets it.",
            model->assumed_count, model->recording_count, view->name);
    }
    if (model->user_only_count) {
        document_add_paragraph(view->document, group, STYLE(.tone = TONE_WARNING),
                               "%zu of %zu recordings count user space only.",
                               model->user_only_count, model->recording_count);
    }
}

static void add_for_people(const struct model_view *view, struct section *parent)
{
    const string_list *hosts = &view->model->hosts;
    const char *title =
        hosts->count == 1
            ? document_printf(view->document, "%s: %s", view->name, hosts->items[0])
            : document_printf(view->document, "%s: %zu hosts", view->name, hosts->count);
    struct section *group =
        document_add_group(view->document, parent, STYLE(.title = title, .only = FOR_PEOPLE));
    bool has_topdown = add_people_table(view, group, true);
    bool has_others = add_people_table(view, group, false);

    if (!has_topdown && !has_others) {
        document_add_paragraph(
            view->document, group, NO_STYLE,
            "There is no metric to show for this model. With -M all, each metric says "
            "what it lacks.");
    }
    add_model_notes(view, group);
}

static void add_model(struct model_view *view, struct section *parent, struct table *for_programs)
{
    const struct model_results *model = view->model;
    size_t count = model->catalog->metrics.count;
    AUTO_FREE struct spread *spreads = array_new(count, sizeof(*spreads));

    view->document->failed |= !spreads;
    if (!spreads) {
        return;
    }
    view->spreads = spreads;
    for (size_t i = 0; i < count; i++) {
        const double *values = model->metrics[i].by_host;
        /* A share of 0.1% against one of 0.01% is not worth a host's name. */
        double least_distance = strcmp(model->catalog->metrics.items[i].unit, "%") == 0 ? 1 : 0;

        if (is_chosen(view, i)) {
            view->document->failed |=
                !spread_of(values, values ? model->hosts.count : 0, least_distance, &spreads[i]);
            add_program_row(view, for_programs, i);
        }
    }
    add_for_people(view, parent);
    for (size_t i = 0; i < count; i++) {
        free(spreads[i].outliers.items);
    }
    view->spreads = NULL;
}

static void add_model_list(struct document *document, struct section *parent,
                           const struct metrics_results *results)
{
    static const struct table_column columns[] = {
        {.key = "model"},
        {.key = "hosts"},
        {.key = "recordings"},
        {.key = "recordings_of_assumed_model"},
        {.key = "user_only_recordings"},
    };
    struct table *table = document_add_table(
        document, parent, STYLE(.key = "models", .only = FORMAT_JSON), SHAPE(columns, 0));

    for (size_t i = 0; i < results->models.count; i++) {
        const struct model_results *model = &results->models.items[i];

        document_add_row(document, table,
                         (struct value[]){copied(document, model->catalog->model),
                                          value_count(model->hosts.count),
                                          value_count(model->recording_count),
                                          value_count(model->assumed_count),
                                          value_count(model->user_only_count)});
    }
}

void metrics_add_view(struct document *document, struct section *parent,
                      const struct metrics_results *results, bool per_host)
{
    add_model_list(document, parent, results);

    struct table *for_programs = document_add_table(
        document, parent, STYLE(.key = "metrics", .only = FOR_PROGRAMS), SHAPE(program_columns, 0));
    for (size_t i = 0; i < results->models.count; i++) {
        const struct model_results *model = &results->models.items[i];
        struct model_view view = {
            .document = document,
            .model = model,
            .name = document_printf(document, "%s", model->catalog->model),
            .per_host = per_host,
            .shape = model->hosts.count == 1 ? SHAPE(one_host_columns, 0) : SHAPE(fleet_columns, 0),
        };

        add_model(&view, parent, for_programs);
    }
    if (results->models.count == 0) {
        document_add_paragraph(document, parent, STYLE(.only = FOR_PEOPLE),
                               "No recording holds perf stat counts, so there are no metrics.");
    }
}
