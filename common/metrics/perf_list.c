#include "common/metrics/perf_list.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "common/metrics/constants.h"
#include "common/metrics/generic_events.h"
#include "common/metrics/json_file.h"
#include "common/util/text.h"

enum {
    AMD_PAIRED_EVENT = 0x003
};

static const struct {
    const char *literal;
    const char *constant;
} literals[] = {
    {"smt_on", FACT_SMT_ON},          {"num_packages", FACT_SOCKET_COUNT},
    {"num_dies", FACT_DIE_COUNT},     {"num_cores", FACT_CORE_COUNT},
    {"num_cpus", FACT_CPU_COUNT},     {"num_cpus_online", FACT_CPU_COUNT},
    {"system_tsc_freq", FACT_TSC_HZ}, {"core_wide", FACT_SYSTEM_WIDE},
    {"target_cpu", FACT_SYSTEM_WIDE}, {"slots", FACT_SLOTS},
};

static const char *const level_groups[] = {"TopdownL", "Topdown_L", "PipelineL"};

struct perf_list_loader {
    struct catalog *catalog;
    ARRAY_OF(const json_t *) entries; /* one for each metric */
    struct metric *metric;            /* the one being parsed */
};

static bool is_core_pmu(const char *pmu)
{
    return strcmp(pmu, "cpu") == 0 || strcmp(pmu, "default_core") == 0 ||
           strcmp(pmu, "cpu_core") == 0 || text_starts_with(pmu, "armv");
}

/* What cannot be read as numbers is left empty: the event is then known by its name alone. */
static struct event_terms parse_terms(char *list)
{
    struct event_terms terms = {0};

    while (list) {
        char *value = strsep(&list, ",");
        const char *name = strsep(&value, "=");
        uint64_t number = 1;

        if (strcmp(name, "period") != 0 && ((value && !event_parse_number(value, &number)) ||
                                            !event_set_term(&terms, name, number))) {
            return (struct event_terms){0};
        }
    }
    return terms;
}

static bool add_event(struct catalog *catalog, const json_t *entry, struct error *error)
{
    char *name = arena_strdup(&catalog->text, json_file_member_text(entry, "EventName"));
    char *encoding = arena_strdup(&catalog->text, json_file_member_text(entry, "Encoding"));
    char *pmu = arena_strdup(&catalog->text, json_file_member_text(entry, "Unit"));
    struct named_event event;

    if (!name || !encoding || !pmu) {
        return failure_memory(error);
    }
    if (strchr(name, '/')) {
        (void)strsep(&name, "/");
        name = strsep(&name, "/");
    }
    (void)event_strip_box_number(pmu);
    /* A generic event must be one event under all of its names. */
    if (!generic_event_find(catalog, name, &event) ||
        (pmu[0] && !is_core_pmu(pmu) && strcmp(pmu, event.pmu) != 0)) {
        if (!pmu[0] && strcmp(json_file_member_text(entry, "EventType"), "Tracepoint event") != 0) {
            return true; /* a description of syntax, not an event */
        }
        event = (struct named_event){.pmu = is_core_pmu(pmu) ? catalog->core_pmu : pmu};
        event.pmu = pmu[0] ? event.pmu : "tracepoint";
        event.demands.counters = generic_event_pmu_has_counters(event.pmu) ? GENERAL_COUNTERS : 0;
        event.symbol = is_core_pmu(pmu) || strchr(name, ':')
                           ? name
                           : arena_printf(&catalog->text, "%s/%s", pmu, name);
        (void)strsep(&encoding, "/");
        event.terms = parse_terms(strsep(&encoding, "/"));
    }
    event.name = name;
    return (event.symbol && ARRAY_PUSH(&catalog->named_events, event)) || failure_memory(error);
}

static void mark_amd_pairs(struct catalog *catalog)
{
    bool is_zen = catalog_find_named_event(catalog, NULL, "ex_ret_brn") != NULL;

    for (size_t i = 0; i < catalog->named_events.count && is_zen; i++) {
        struct named_event *event = &catalog->named_events.items[i];

        event->demands.takes_pair = strcmp(event->pmu, catalog->core_pmu) == 0 &&
                                    event_term(&event->terms, "event") == AMD_PAIRED_EVENT;
    }
}

static size_t find_metric(const struct catalog *catalog, const char *name, size_t length)
{
    for (size_t i = 0; i < catalog->metrics.count; i++) {
        const char *other = catalog->metrics.items[i].name;

        if (strncasecmp(other, name, length) == 0 && !other[length]) {
            return i;
        }
    }
    return NO_METRIC;
}

/* perf lists a metric once for each group that it is in. */
static bool add_metric(struct perf_list_loader *loader, const json_t *entry, struct error *error)
{
    struct catalog *catalog = loader->catalog;
    const char *name = json_file_member_text(entry, "MetricName");
    const char *scale_unit = json_file_member_text(entry, "ScaleUnit");
    size_t known = find_metric(catalog, name, strlen(name));
    char *unit;

    if (known != NO_METRIC) {
        struct metric *metric = &catalog->metrics.items[known];

        metric->groups = arena_printf(&catalog->text, "%s;%s", metric->groups,
                                      json_file_member_text(entry, "MetricGroup"));
        return metric->groups || failure_memory(error);
    }
    double scale = strtod(scale_unit, &unit);
    struct metric metric = {
        .name = arena_strdup(&catalog->text, name),
        .description = json_file_member_copy(entry, "BriefDescription", &catalog->text),
        .unit = arena_strdup(&catalog->text, unit),
        .scale = unit == scale_unit || !isfinite(scale) ? 1 : scale,
        .groups = json_file_member_copy(entry, "MetricGroup", &catalog->text),
        .parent = NO_METRIC,
    };
    return (metric.name && metric.description && metric.unit && metric.groups &&
            ARRAY_PUSH(&catalog->metrics, metric) && ARRAY_PUSH(&loader->entries, entry)) ||
           failure_memory(error);
}

static const char *constant_for_literal(const char *literal)
{
    for (size_t i = 0; i < LENGTH_OF(literals); i++) {
        if (strcasecmp(literal, literals[i].literal) == 0) {
            return literals[i].constant;
        }
    }
    return literal;
}

/* Such as uncore_cha_0/event=1/. Counts are only ever kept for all of a PMU's boxes. */
static bool names_one_box(const char *name)
{
    char pmu[FORMULA_NAME_LIMIT];

    (void)snprintf(pmu, sizeof(pmu), "%.*s", (int)strcspn(name, "/"), name);
    return strchr(name, '/') && text_starts_with(pmu, "uncore_") && event_strip_box_number(pmu);
}

static bool describe_event_use(struct catalog *catalog, enum name_use use, struct operand *operand,
                               struct error *error)
{
    if (names_one_box(operand->name)) {
        return failure(error, "%s names a single box", operand->name);
    }
    if (!catalog_resolve(catalog, operand->name, &operand->event, error)) {
        return false;
    }
    const struct pmu_event *event = &catalog->events.items[operand->event];
    if (use == NAME_HAS_EVENT) {
        operand->kind = OPERAND_HAS_EVENT;
    } else if (use == NAME_SOURCE_COUNT) {
        operand->kind = OPERAND_BOX_COUNT;
    } else if (strcmp(event->label, "duration_time") == 0) {
        operand->kind = OPERAND_SECONDS;
    } else {
        operand->kind = use == NAME_FIRST_BOX ? OPERAND_ONE_BOX : OPERAND_COUNT;
        /* perf's formulas see its own time events in seconds. */
        operand->factor = event->pmu && strcmp(event->pmu, "tool") == 0 ? 1e-9 : 1;
    }
    return true;
}

static bool bind_name(void *context, enum name_use use, const char *name,
                      struct name_binding *binding, struct error *error)
{
    struct perf_list_loader *loader = context;
    struct catalog *catalog = loader->catalog;
    struct operand operand = {.kind = OPERAND_ONE, .name = name, .factor = 1};
    size_t other = use == NAME_VALUE ? find_metric(catalog, name, strlen(name)) : NO_METRIC;

    /* A metric may be named after an event, which is then what the name means. */
    if (other != NO_METRIC && !catalog_find_named_event(catalog, NULL, name)) {
        binding->formula = json_file_member_text(loader->entries.items[other], "MetricExpr");
        return true;
    }
    if (use == NAME_LITERAL) {
        operand.kind = OPERAND_CONSTANT;
        operand.name = constant_for_literal(name);
    } else if (use == NAME_CPU_ID) {
        operand.kind = OPERAND_CPU_ID_MATCHES;
    } else if (use == NAME_PLACE_COUNT) {
        operand.kind = OPERAND_CONSTANT;
        operand.name = FACT_SOCKET_COUNT; /* only uncore events, with a place per socket, use it */
    } else if (!describe_event_use(catalog, use, &operand, error)) {
        return false;
    }
    return catalog_add_operand(catalog, loader->metric, operand, &binding->operand, error);
}

static bool bind_threshold_name(void *context, enum name_use use, const char *name,
                                struct name_binding *binding, struct error *error)
{
    const struct perf_list_loader *loader = context;

    binding->operand = find_metric(loader->catalog, name, strlen(name));
    return (use == NAME_VALUE && binding->operand != NO_METRIC) ||
           failure(error, "'%s' is not a metric", name);
}

/* Only whether an event exists is known before anything is counted. */
static double known_in_advance(void *context, size_t index)
{
    const struct perf_list_loader *loader = context;
    const struct operand *operand = &loader->metric->operands.items[index];

    if (operand->kind != OPERAND_HAS_EVENT) {
        return NAN;
    }
    return loader->catalog->events.items[operand->event].is_listed;
}

static bool read_formulas(struct perf_list_loader *loader, const json_t *entry, struct error *error)
{
    struct formula_scope scope = {DIALECT_PERF, bind_name, loader};
    struct metric *metric = loader->metric;
    bool reachable[METRIC_OPERAND_LIMIT] = {false};
    bool names_a_count = false;
    bool reads_a_count = false;

    if (!formula_parse(json_file_member_text(entry, "MetricExpr"), &scope, &metric->formula,
                       error)) {
        return false;
    }
    formula_mark_reachable(&metric->formula, known_in_advance, loader, reachable);
    for (size_t i = 0; i < metric->operands.count; i++) {
        bool is_count = operand_is_count(&metric->operands.items[i]);

        metric->operands.items[i].is_needed = reachable[i];
        names_a_count |= is_count;
        reads_a_count |= is_count && reachable[i];
    }
    /* perf's "x if has_event(x) else 0" would pass off an event that is not there as a zero. */
    if (names_a_count && !reads_a_count) {
        metric->problem = "the machine has none of its events";
    }
    /* The value is right with or without a threshold, so one that cannot be read is left out. */
    scope.bind = bind_threshold_name;
    return formula_parse(json_file_member_text(entry, "MetricThreshold"), &scope,
                         &metric->threshold, error) ||
           error->kind != ERROR_NO_MEMORY;
}

/* The level is in a group such as PipelineL2, and the parent in one called PARENT_group. */
static void place_in_tree(const struct catalog *catalog, struct metric *metric)
{
    const size_t suffix_length = strlen("_group");

    for (const char *group = metric->groups; *group; group += *group == ';') {
        size_t length = strcspn(group, ";");

        for (size_t i = 0; i < LENGTH_OF(level_groups); i++) {
            size_t prefix = strlen(level_groups[i]);

            if (length == prefix + 1 && text_starts_with(group, level_groups[i]) &&
                group[prefix] >= '1' && group[prefix] <= '9') {
                metric->level = (size_t)(group[prefix] - '0');
            }
        }
        if (length > suffix_length && text_starts_with(group + length - suffix_length, "_group")) {
            size_t parent = find_metric(catalog, group, length - suffix_length);

            metric->parent = parent != NO_METRIC ? parent : metric->parent;
        }
        group += length;
    }
}

static void build_tree(struct catalog *catalog)
{
    struct metric *metrics = catalog->metrics.items;

    for (size_t i = 0; i < catalog->metrics.count; i++) {
        place_in_tree(catalog, &metrics[i]);
    }
    /* A parent must be higher up, which also rules out circles. */
    for (size_t i = 0; i < catalog->metrics.count; i++) {
        size_t parent = metrics[i].parent;

        if (parent != NO_METRIC &&
            (!metrics[parent].level || metrics[parent].level >= metrics[i].level)) {
            metrics[i].parent = NO_METRIC;
        }
    }
}

static bool load_entries(struct perf_list_loader *loader, const json_t *root, struct error *error)
{
    struct catalog *catalog = loader->catalog;

    for (size_t i = 0; i < json_array_size(root); i++) {
        const json_t *entry = json_array_get(root, i);

        if (json_file_member_text(entry, "MetricName")[0] && !add_metric(loader, entry, error)) {
            return false;
        }
        if (json_file_member_text(entry, "EventName")[0] && !add_event(catalog, entry, error)) {
            return false;
        }
    }
    catalog_sort_named_events(catalog);
    mark_amd_pairs(catalog);
    for (size_t i = 0; i < loader->entries.count; i++) {
        loader->metric = &catalog->metrics.items[i];
        if (!read_formulas(loader, loader->entries.items[i], error) &&
            !catalog_note_problem(catalog, loader->metric, error)) {
            return false;
        }
    }
    build_tree(catalog);
    return true;
}

bool perf_list_load(struct catalog *catalog, const char *path, struct error *error)
{
    json_auto_t *root = NULL;
    struct perf_list_loader loader = {.catalog = catalog};

    if (!json_file_load(path, &root, error)) {
        return false;
    }
    catalog->general_counters = GENERAL_COUNTERS;

    bool loaded = load_entries(&loader, root, error);
    free(loader.entries.items);
    return loaded && (catalog->metrics.count > 0 ||
                      failure(error,
                              "%s: it is not the output of 'perf list -j', or lists no metrics; "
                              "for Intel's files, name the folder that holds mapfile.csv",
                              path));
}
