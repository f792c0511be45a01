#include "common/metrics/catalog.h"

#include <string.h>

struct catalog *catalog_new(const char *model, enum formula_dialect dialect)
{
    struct catalog *catalog = calloc(1, sizeof(*catalog));

    if (!catalog) {
        return NULL;
    }
    catalog->dialect = dialect;
    catalog->core_pmu = "cpu";
    catalog->model = arena_strdup(&catalog->text, model);
    if (!catalog->model) {
        catalog_free(catalog);
        return NULL;
    }
    return catalog;
}

void catalog_free(struct catalog *catalog)
{
    if (!catalog) {
        return;
    }
    for (size_t i = 0; i < catalog->metrics.count; i++) {
        formula_release(&catalog->metrics.items[i].formula);
        formula_release(&catalog->metrics.items[i].threshold);
        free(catalog->metrics.items[i].operands.items);
    }
    free(catalog->metrics.items);
    free(catalog->named_events.items);
    free(catalog->events.items);
    free(catalog->resolved.items);
    string_pool_release(&catalog->identities);
    string_pool_release(&catalog->spellings);
    arena_release(&catalog->text);
    free(catalog);
}

static int compare_named_events(const void *left, const void *right)
{
    const struct named_event *a = left;
    const struct named_event *b = right;
    int order = strcasecmp(a->name, b->name);

    return order ? order : strcmp(a->pmu, b->pmu);
}

void catalog_sort_named_events(struct catalog *catalog)
{
    ARRAY_SORT(&catalog->named_events, compare_named_events);
}

const struct named_event *catalog_find_named_event(const struct catalog *catalog, const char *pmu,
                                                   const char *name)
{
    const struct named_event *events = catalog->named_events.items;
    const struct named_event *found = NULL;
    size_t low = 0;
    size_t high = catalog->named_events.count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (strcasecmp(events[middle].name, name) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    for (; low < catalog->named_events.count && strcasecmp(events[low].name, name) == 0; low++) {
        if (strcmp(events[low].pmu, pmu ? pmu : catalog->core_pmu) == 0) {
            return &events[low];
        }
        if (!pmu && !found) {
            found = &events[low];
        }
    }
    return found;
}

static bool operands_equal(const struct operand *a, const struct operand *b)
{
    return a->kind == b->kind && a->event == b->event && a->factor == b->factor &&
           strcmp(a->name, b->name) == 0;
}

bool catalog_add_operand(struct catalog *catalog, struct metric *metric, struct operand operand,
                         size_t *index, struct error *error)
{
    for (*index = 0; *index < metric->operands.count; ++*index) {
        if (operands_equal(&metric->operands.items[*index], &operand)) {
            return true;
        }
    }
    if (metric->operands.count == METRIC_OPERAND_LIMIT) {
        return failure(error, "more than %d events and constants", METRIC_OPERAND_LIMIT);
    }
    operand.name = arena_strdup(&catalog->text, operand.name);
    operand.is_needed = true;
    return (operand.name && ARRAY_PUSH(&metric->operands, operand)) || failure_memory(error);
}

bool catalog_note_problem(struct catalog *catalog, struct metric *metric, struct error *error)
{
    if (error->kind == ERROR_NO_MEMORY) {
        return false;
    }
    metric->problem = arena_printf(&catalog->text, "its formula is unusable: %s", error->message);
    return metric->problem || failure_memory(error);
}
