/* A formula in each dialect, with its names resolved as events and then evaluated. */
#include "target.h"

#include <assert.h>
#include <math.h>
#include <string.h>

#include "common/metrics/catalog.h"

struct input {
    struct catalog *catalog;
    const char *text;
};

/* A label must lead back to its event, or a plan's counts could not be read. */
static bool bind(void *context, enum name_use use, const char *name, struct name_binding *binding,
                 struct error *error)
{
    struct input *input = context;
    size_t again;

    if (use == NAME_VALUE && strcmp(name, "self") == 0) {
        binding->formula = input->text;
        return true;
    }
    if (!catalog_resolve(input->catalog, name, &binding->operand, error) ||
        !catalog_resolve(input->catalog, input->catalog->events.items[binding->operand].label,
                         &again, error)) {
        return false;
    }
    assert(again == binding->operand);
    return true;
}

static double value_of(void *context, size_t operand)
{
    static const double values[] = {3, 0, NAN, -1e300, 0.5};

    (void)context;
    return values[operand % LENGTH_OF(values)];
}

static void try_dialect(const char *text, enum formula_dialect dialect)
{
    CLEANUP(catalog_free_at) struct catalog *catalog = catalog_new("fuzz", dialect);
    CLEANUP(formula_release) struct formula formula = {0};
    struct named_event event = {
        .name = "event.a",
        .pmu = "cpu",
        .terms = {{{"event", 0x10}}, 1},
        .demands.counters = 3,
    };
    struct input input = {catalog, text};
    struct formula_scope scope = {dialect, bind, &input};
    struct error error;

    if (!catalog || !ARRAY_PUSH(&catalog->named_events, event)) {
        return;
    }
    catalog->states_counters = strlen(text) % 2;
    catalog->general_counters = 3;
    if (formula_parse(text, &scope, &formula, &error)) {
        AUTO_FREE bool *reachable = array_new(catalog->events.count, sizeof(*reachable));

        assert(!isinf(formula_evaluate(&formula, value_of, NULL)));
        if (reachable) {
            formula_mark_reachable(&formula, value_of, NULL, reachable);
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(buffer_release) struct buffer text = {0};

    buffer_append(&text, data, size);
    try_dialect(buffer_text(&text), DIALECT_PERFMON);
    try_dialect(buffer_text(&text), DIALECT_PERF);
    return 0;
}
