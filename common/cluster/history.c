#include "common/cluster/history.h"

bool history_pack(const run_list *runs, struct arena *arena, Wire__History **history,
                  struct error *error)
{
    Wire__History *packed = arena_alloc(arena, 1, sizeof(*packed));
    uint64_t *values = arena_alloc(arena, runs->count, 2 * sizeof(*values));

    if (!packed || !values) {
        return failure_memory(error);
    }
    wire__history__init(packed);
    packed->n_runs = packed->n_last_serials = runs->count;
    packed->runs = values;
    packed->last_serials = values + runs->count;
    for (size_t i = 0; i < runs->count; i++) {
        packed->runs[i] = runs->items[i].id;
        packed->last_serials[i] = runs->items[i].last_serial;
    }
    *history = packed;
    return true;
}

bool history_unpack(const Wire__History *history, run_list *runs, struct error *error)
{
    if (history->n_runs != history->n_last_serials) {
        return failure_refused(error, "a store's history is cut short");
    }
    for (size_t i = 0; i < history->n_runs; i++) {
        if (!ARRAY_PUSH(runs, (struct run){history->runs[i], history->last_serials[i]})) {
            return failure_memory(error);
        }
    }
    history_sort(runs);
    return true;
}

static int compare_runs(const void *left, const void *right)
{
    const struct run *a = left;
    const struct run *b = right;

    return a->id != b->id ? compare_u64(a->id, b->id) : compare_u64(a->last_serial, b->last_serial);
}

void history_sort(run_list *runs)
{
    ARRAY_SORT(runs, compare_runs);
}

bool history_covers(const run_list *runs, struct run run)
{
    size_t up_to = ARRAY_COUNT_UP_TO(runs->items, runs->count, id, run.id);

    return up_to > 0 && runs->items[up_to - 1].id == run.id &&
           runs->items[up_to - 1].last_serial >= run.last_serial;
}
