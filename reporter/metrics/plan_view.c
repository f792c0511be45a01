#include "reporter/metrics/plan_view.h"

#include "common/util/text.h"

#define COMMAND_START "perf stat -a -x ';' -o \"$(uname -n).csv\""
#define COMMAND_END "-- sleep 10"

static const struct table_column group_columns[] = {
    {.key = "group"},    {.key = "pmu"},   {.key = "events"},
    {.key = "counters"}, {.key = "names"}, {.key = "running_percent"},
};

static const struct table_column event_columns[] = {
    {.title = "Group", .key = "group"},
    {.title = "PMU", .key = "pmu", .flags = COLUMN_LEFT},
    {.title = "Running", .key = "running_percent"},
    {.title = "Counter", .key = "counter", .flags = COLUMN_LEFT},
    {.title = "Event", .key = "event", .flags = COLUMN_LEFT},
    {.key = "name"},
    {.key = "perf_event"},
};

static const struct table_column metric_columns[] = {
    {.key = "name"},
    {.key = "split"},
    {.key = "problem"},
};

static struct value counter_of(struct document *document, const struct planned_group *group,
                               size_t index)
{
    unsigned counter = group->events[index].counter;

    if (!group->takes_counters) {
        return value_text("none");
    }
    if (counter >= COUNTER_TOPDOWN) {
        return value_text("topdown");
    }
    return value_text(counter >= COUNTER_FIXED
                          ? document_printf(document, "fixed %u", counter - COUNTER_FIXED)
                          : document_printf(document, "%u", counter));
}

static struct value running_share(const struct planned_group *group)
{
    return value_share(1, (double)group->turns, 1);
}

static void add_group_row(struct document *document, struct table *table,
                          const struct counter_plan *plan, size_t index)
{
    const struct planned_group *group = &plan->groups.items[index];
    size_t count = group->event_count;
    struct value spellings[COUNTER_LIMIT];
    struct value counters[COUNTER_LIMIT];
    struct value names[COUNTER_LIMIT];

    for (size_t i = 0; i < count; i++) {
        spellings[i] = value_text(group->events[i].spelling);
        counters[i] = counter_of(document, group, i);
        names[i] = value_text(group->events[i].name);
    }
    document_add_row(document, table,
                     (struct value[]){value_count(index + 1), value_text(group->pmu),
                                      document_list(document, spellings, count),
                                      document_list(document, counters, count),
                                      document_list(document, names, count), running_share(group)});
}

/* Each group has its own -e, as perf would fuse two with slots that shared one. */
static const char *add_command(struct document *document, const struct counter_plan *plan)
{
    CLEANUP(buffer_release) struct buffer one_line = {0};
    struct section *lines =
        document_add_verbatim(document, &document->root, STYLE(.only = FOR_PEOPLE));

    document_add_line(document, lines, COMMAND_START " \\");
    buffer_append_text(&one_line, COMMAND_START);
    for (size_t i = 0; i < plan->groups.count; i++) {
        size_t start = one_line.size;

        buffer_append_text(&one_line, " ");
        text_append_command_line(&one_line,
                                 (const char *[]){"-e", plan->groups.items[i].perf_event, NULL});
        document_add_line(document, lines, " %s \\",
                          one_line.failed ? "" : buffer_text(&one_line) + start);
    }
    document_add_line(document, lines, "  " COMMAND_END);
    buffer_append_text(&one_line, " " COMMAND_END);
    return document_copy(document, &one_line);
}

static void add_for_json(struct document *document, const struct counter_plan *plan,
                         const char *command)
{
    struct section *root = &document->root;
    struct section *facts = document_add_facts(document, root, STYLE(.only = FORMAT_JSON));
    struct table *groups = document_add_table(
        document, root, STYLE(.key = "groups", .only = FORMAT_JSON), SHAPE(group_columns, 0));
    struct table *metrics = document_add_table(
        document, root, STYLE(.key = "metrics", .only = FORMAT_JSON), SHAPE(metric_columns, 0));
    struct value perf_events = value_empty_list();

    for (size_t i = 0; i < plan->groups.count; i++) {
        document_append(document, &perf_events, value_text(plan->groups.items[i].perf_event));
        add_group_row(document, groups, plan, i);
    }
    for (size_t i = 0; i < plan->metrics.count; i++) {
        const struct planned_metric *metric = &plan->metrics.items[i];

        document_add_row(
            document, metrics,
            (struct value[]){value_text(plan->catalog->metrics.items[metric->metric].name),
                             value_bool(metric->is_split), value_text(metric->problem)});
    }
    document_add_key(document, facts, "schema", value_count(JSON_SCHEMA));
    document_add_key(document, facts, "recordings", value_count(0));
    document_add_key(document, facts, "hosts", value_count(0));
    document_add_key(document, facts, "samples", value_count(0));
    document_add_key(document, facts, "missing", value_empty_list());
    document_add_key(document, facts, "model", value_text(plan->catalog->model));
    document_add_key(document, facts, "nmi_watchdog", value_bool(plan->nmi_watchdog));
    document_add_key(document, facts, "split_metrics", value_bool(plan->split_metrics));
    document_add_key(document, facts, "command", value_text(command));
    document_add_key(document, facts, "perf_events", perf_events);
}

/* People see a group's own columns once. */
static struct value once(struct document *document, struct value value, size_t position)
{
    return position == 0 ? value : document_shown(document, value, "");
}

static void add_event_table(struct document *document, const struct counter_plan *plan)
{
    struct table *table = document_add_table(
        document, &document->root, STYLE(.key = "events", .only = FOR_PEOPLE | FORMAT_CSV),
        SHAPE(event_columns, 0));

    for (size_t i = 0; i < plan->groups.count; i++) {
        const struct planned_group *group = &plan->groups.items[i];

        for (size_t j = 0; j < group->event_count; j++) {
            const struct planned_event *event = &group->events[j];

            document_add_row(
                document, table,
                (struct value[]){once(document, value_count(i + 1), j),
                                 once(document, value_text(group->pmu), j),
                                 once(document, running_share(group), j),
                                 counter_of(document, group, j),
                                 value_text(plan->catalog->events.items[event->event].label),
                                 value_text(event->name), value_text(event->spelling)});
        }
    }
}

static void add_summary(struct document *document, const struct counter_plan *plan)
{
    CLEANUP(buffer_release) struct buffer groups = {0};
    size_t counted = 0;

    for (size_t i = 0; i < plan->metrics.count; i++) {
        counted += !plan->metrics.items[i].problem;
    }
    for (size_t i = 0; i < plan->groups.count && plan->groups.items[i].takes_counters;) {
        const struct planned_group *group = &plan->groups.items[i];

        buffer_printf(&groups, "%s%zu on %s", i ? ", " : "", group->turns, group->pmu);
        i += group->turns;
    }
    document_add_paragraph(
        document, &document->root, STYLE(.flags = SECTION_COMMENT, .only = FOR_PEOPLE),
        "%s, %zu metric%s, NMI watchdog %s. Groups: %s.", plan->catalog->model, counted,
        text_plural(counted), plan->nmi_watchdog ? "on" : "off",
        groups.size || groups.failed ? document_copy(document, &groups) : "none");
}

static void add_metric_notes(struct document *document, const struct counter_plan *plan)
{
    CLEANUP(buffer_release) struct buffer split = {0};

    for (size_t i = 0; i < plan->metrics.count; i++) {
        const struct planned_metric *metric = &plan->metrics.items[i];

        if (metric->is_split) {
            buffer_printf(&split, "%s%s", split.size ? ", " : "",
                          plan->catalog->metrics.items[metric->metric].name);
        }
    }
    if (split.size || split.failed) {
        document_add_paragraph(document, &document->root, STYLE(.only = FOR_PEOPLE),
                               "Split over several groups%s: %s.",
                               plan->split_metrics ? "" : ", as no group can hold them",
                               document_copy(document, &split));
    }
}

void plan_view_add(struct document *document, const struct counter_plan *plan)
{
    add_summary(document, plan);
    add_event_table(document, plan);
    add_metric_notes(document, plan);
    add_for_json(document, plan, add_command(document, plan));
}
