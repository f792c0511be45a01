/*
 * Bin packing where items overlap. An item is a set of atoms, and a bin pays once for an atom
 * however many of its items have it. This knows nothing of counters: pmu_rules.h maps them onto it.
 *
 * The problem is NP-hard, so the answer is the best that a search of a fixed number of steps finds.
 * It uses neither the clock nor floating point: one problem has one answer everywhere.
 */
#ifndef COLLECTOR_METRICS_PACKING_H
#define COLLECTOR_METRICS_PACKING_H

#include "common/util/array.h"

enum {
    PACKING_RESOURCE_LIMIT = 32,
    PACKING_AMOUNT_LIMIT = 127, /* so that the sum of two fits a byte */
};

struct packing_load {
    uint8_t amounts[PACKING_RESOURCE_LIMIT];
};

typedef ARRAY_OF(size_t) index_list;

/* Starts zeroed, and owns its arrays. Each item is sorted, has no repeats, and fits a bin. */
struct packing_problem {
    struct packing_load capacity;
    ARRAY_OF(struct packing_load) atoms;
    ARRAY_OF(index_list) items;
};

void packing_sort_indexes(index_list *list);

/* Whether an empty bin can take these distinct atoms. */
bool packing_fits(const struct packing_problem *problem, const index_list *atoms);

/* Fills bin_of_item, which has room for every item, with numbers below `bin_count`. */
MUST_CHECK bool packing_solve(const struct packing_problem *problem, size_t *bin_of_item,
                              size_t *bin_count, struct error *error);

void packing_problem_release(struct packing_problem *problem);

#endif
