#include "common/metrics/perfmon.h"

#include <math.h>
#include <string.h>

#include "common/metrics/constants.h"
#include "common/metrics/json_file.h"

#define RETIRE_LATENCY ":retire_latency"
#define JOULES_PER_COUNT 0x1p-32

/* From the kernel's units to those that Intel's formulas multiply by, and perf prints clocks in. */
static const struct {
    const char *event;
    double factor;
} count_factors[] = {
    {"energy-pkg", JOULES_PER_COUNT / 61e-6},
    {"energy-ram", JOULES_PER_COUNT / 15.6e-6},
    {"task-clock", 1e-6},
    {"cpu-clock", 1e-6},
};

struct perfmon_loader {
    struct catalog *catalog;
    const json_t *entries;
    const json_t *latencies;
    const json_t *entry; /* the one being read */
    struct metric *metric;
};

/* The `key` of the list's element whose Alias this is, or NULL. */
static const char *find_alias(const json_t *list, const char *alias, const char *key)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        if (strcmp(json_file_member_text(json_array_get(list, i), "Alias"), alias) == 0) {
            return json_file_member_text(json_array_get(list, i), key);
        }
    }
    return NULL;
}

static struct operand constant_operand(const struct perfmon_loader *loader, const char *name)
{
    struct operand operand = {.kind = OPERAND_CONSTANT, .name = name, .factor = 1};
    char *end;
    double number = strtod(name, &end);

    if (end != name && !*end && isfinite(number)) {
        operand.kind = OPERAND_ONE;
        operand.factor = number;
    } else if (strcasecmp(name, "DURATIONTIMEINSECONDS") == 0) {
        operand.kind = OPERAND_SECONDS;
    } else if (strcasecmp(name, "DURATIONTIMEINMILLISECONDS") == 0) {
        operand.kind = OPERAND_SECONDS;
        operand.factor = 1000;
    } else if (strcmp(name, "system.sockets[0].cpus.count * system.socket_count") == 0) {
        operand.name = FACT_CPU_COUNT;
    } else if (strcasecmp(name, FACT_TSC_HZ) == 0 &&
               strcmp(json_file_member_text(loader->entry, "Category"), "TMA") == 0) {
        operand.kind = OPERAND_TSC_TICKS; /* these formulas divide it by the duration */
    }
    return operand;
}

/* Retire latencies are sampled, not counted, so Intel's typical value is used. */
static struct operand latency_operand(const struct perfmon_loader *loader, const char *name,
                                      size_t length)
{
    const json_t *mean = json_object_get(json_object_getn(loader->latencies, name, length), "MEAN");

    if (!json_is_number(mean)) {
        return (struct operand){.kind = OPERAND_CONSTANT, .name = name, .factor = 1};
    }
    return (struct operand){.kind = OPERAND_ONE, .name = name, .factor = json_number_value(mean)};
}

static bool add_event_operand(struct perfmon_loader *loader, const char *name, bool first_box,
                              size_t *index, struct error *error)
{
    const char *latency = strstr(name, RETIRE_LATENCY);
    struct operand operand = {.name = name, .factor = 1};

    if (latency) {
        operand = latency_operand(loader, name, (size_t)(latency - name));
    } else if (strcmp(name, "duration_time") == 0) {
        operand.kind = OPERAND_SECONDS;
        operand.factor = (double)NS_PER_SECOND;
    } else {
        operand.kind = first_box || strstr(name, ":one_unit") ? OPERAND_ONE_BOX : OPERAND_COUNT;
        if (!catalog_resolve(loader->catalog, name, &operand.event, error)) {
            return false;
        }
        const char *label = loader->catalog->events.items[operand.event].label;
        for (size_t i = 0; i < LENGTH_OF(count_factors); i++) {
            if (strncmp(label, count_factors[i].event, strlen(count_factors[i].event)) == 0) {
                operand.factor = count_factors[i].factor;
            }
        }
    }
    return catalog_add_operand(loader->catalog, loader->metric, operand, index, error);
}

static bool bind_alias(void *context, enum name_use use, const char *alias,
                       struct name_binding *binding, struct error *error)
{
    struct perfmon_loader *loader = context;
    const char *event = find_alias(json_object_get(loader->entry, "Events"), alias, "Name");
    const char *constant = find_alias(json_object_get(loader->entry, "Constants"), alias, "Name");

    if (use != NAME_VALUE && !(use == NAME_FIRST_BOX && event)) {
        return failure(error, "'%s' cannot be used in that way", alias);
    }
    if (event) {
        return add_event_operand(loader, event, use == NAME_FIRST_BOX, &binding->operand, error);
    }
    /* Some constants are used without being declared. */
    return catalog_add_operand(loader->catalog, loader->metric,
                               constant_operand(loader, constant ? constant : alias),
                               &binding->operand, error);
}

static size_t find_entry(const json_t *entries, const char *key, const char *value)
{
    for (size_t i = 0; i < json_array_size(entries) && value[0]; i++) {
        if (strcmp(json_file_member_text(json_array_get(entries, i), key), value) == 0) {
            return i;
        }
    }
    return NO_METRIC;
}

static bool bind_threshold_alias(void *context, enum name_use use, const char *alias,
                                 struct name_binding *binding, struct error *error)
{
    const struct perfmon_loader *loader = context;
    const json_t *threshold = json_object_get(loader->entry, "Threshold");
    const char *name = find_alias(json_object_get(threshold, "ThresholdMetrics"), alias, "Value");

    binding->operand = name ? find_entry(loader->entries, "LegacyName", name) : NO_METRIC;
    return (use == NAME_VALUE && binding->operand != NO_METRIC) ||
           failure(error, "'%s' is not a metric", alias);
}

static bool read_formulas(struct perfmon_loader *loader, struct error *error)
{
    const json_t *events = json_object_get(loader->entry, "Events");
    const json_t *threshold = json_object_get(loader->entry, "Threshold");
    struct formula_scope scope = {DIALECT_PERFMON, bind_alias, loader};
    size_t index;

    /* Every listed event is counted, even one that the formula does not mention. */
    for (size_t i = 0; i < json_array_size(events); i++) {
        const char *name = json_file_member_text(json_array_get(events, i), "Name");

        if (!add_event_operand(loader, name, false, &index, error)) {
            return false;
        }
    }
    if (!formula_parse(json_file_member_text(loader->entry, "Formula"), &scope,
                       &loader->metric->formula, error)) {
        return false;
    }
    /* The value is right with or without a threshold, so one that cannot be read is left out. */
    scope.bind = bind_threshold_alias;
    return formula_parse(json_file_member_text(threshold, "Formula"), &scope,
                         &loader->metric->threshold, error) ||
           error->kind != ERROR_NO_MEMORY;
}

static bool add_metric(struct perfmon_loader *loader, struct error *error)
{
    struct catalog *catalog = loader->catalog;
    const char *parent = json_file_member_text(loader->entry, "ParentCategory");
    bool is_percent = strcmp(json_file_member_text(loader->entry, "UnitOfMeasure"), "percent") == 0;
    struct metric metric = {
        .name = json_file_member_copy(loader->entry, "MetricName", &catalog->text),
        .description = json_file_member_copy(loader->entry, "BriefDescription", &catalog->text),
        .unit = is_percent ? "%"
                           : json_file_member_copy(loader->entry, "UnitOfMeasure", &catalog->text),
        .scale = 1,
        .groups = json_file_member_copy(loader->entry, "MetricGroup", &catalog->text),
        .parent = find_entry(loader->entries, "MetricName", parent),
    };

    if (!metric.name || !metric.description || !metric.unit || !metric.groups ||
        !ARRAY_PUSH(&catalog->metrics, metric)) {
        return failure_memory(error);
    }
    if (!metric.name[0]) {
        return failure(error, "metric %zu has no MetricName", catalog->metrics.count);
    }
    loader->metric = &catalog->metrics.items[catalog->metrics.count - 1];
    return read_formulas(loader, error) || catalog_note_problem(catalog, loader->metric, error);
}

/* Level is 1 for every metric outside the tree too, so a root must show itself in another way. */
static bool is_childless_root(const json_t *entry)
{
    return strcmp(json_file_member_text(entry, "Category"), "TMA") == 0 &&
           strncasecmp(json_file_member_text(entry, "MetricName"), "Info_", strlen("Info_")) != 0 &&
           strstr(json_file_member_text(entry, "MetricGroup"), "TmaL1");
}

static size_t stated_level(const json_t *entries, size_t index)
{
    json_int_t level = json_integer_value(json_object_get(json_array_get(entries, index), "Level"));

    return level > 1 && level <= TOPDOWN_LEVEL_LIMIT ? (size_t)level : 1;
}

static bool set_levels(struct catalog *catalog, const json_t *entries, struct error *error)
{
    struct metric *metrics = catalog->metrics.items;

    for (size_t i = 0; i < catalog->metrics.count; i++) {
        size_t level = 1;

        for (size_t above = metrics[i].parent; above != NO_METRIC; above = metrics[above].parent) {
            if (++level > TOPDOWN_LEVEL_LIMIT) {
                return failure(error, "the parents of %s go round in a circle", metrics[i].name);
            }
            metrics[above].level = max_u64(metrics[above].level, 1);
        }
        level = max_u64(level, stated_level(entries, i));
        if (level > 1 || is_childless_root(json_array_get(entries, i))) {
            metrics[i].level = level;
        }
    }
    return true;
}

bool perfmon_add_metrics(struct catalog *catalog, const char *path, const char *latencies_path,
                         struct error *error)
{
    json_auto_t *root = NULL;
    json_auto_t *latencies = NULL;

    if (!json_file_load(path, &root, error) ||
        (latencies_path && !json_file_load(latencies_path, &latencies, error))) {
        return false;
    }
    struct perfmon_loader loader = {
        .catalog = catalog,
        .entries = json_object_get(root, "Metrics"),
        .latencies = json_object_get(latencies, "Data"),
    };
    if (!json_is_array(loader.entries)) {
        return failure(error, "%s: it has no list of Metrics", path);
    }
    for (size_t i = 0; i < json_array_size(loader.entries); i++) {
        loader.entry = json_array_get(loader.entries, i);
        if (!add_metric(&loader, error)) {
            return failure_within(error, "%s", path);
        }
    }
    return set_levels(catalog, loader.entries, error) || failure_within(error, "%s", path);
}
