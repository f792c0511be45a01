/*
 * Best fit gives a first answer. Then one bin after another is dissolved, and its items are pushed
 * into the others, ejecting what is in their way. An item gains weight each time it finds no room,
 * and the lightest set is ejected, so hard items settle first and easy ones fill the gaps. Bins are
 * never overfull, so the search can stop at any point.
 */
#include "collector/metrics/packing.h"

#include <string.h>

enum {
    EJECTION_LIMIT = 3,     /* items at once */
    SHAKES_PER_STEP = 8,    /* random moves, which let the slack drift between bins */
    STEPS_PER_ITEM = 60,    /* in one attempt to dissolve a bin */
    ATTEMPT_LIMIT = 8,      /* for one number of bins */
    PROBE_LIMIT = 60000000, /* in all; bounds the time on problems far above real ones */
};

struct bin {
    struct packing_load load;
    uint32_t *uses; /* owned: for each atom, how many of the items have it */
    index_list items;
};

struct ejection {
    size_t bin;
    size_t items[EJECTION_LIMIT];
    size_t count;
    uint64_t weight;
};

struct packing_search {
    const struct packing_problem *problem;
    index_list active; /* items that are not part of a larger one, largest first */
    size_t *cover;     /* for each item, the active one that contains it */
    struct bin *bins;  /* one for each active item; those in use come first */
    size_t bin_count;
    size_t *bin_of_item;
    uint64_t *weights;
    index_list pool; /* items with no bin */
    uint64_t random;
    uint64_t probes;
};

static int compare_indexes(const void *a, const void *b)
{
    return compare_u64(*(const size_t *)a, *(const size_t *)b);
}

void packing_sort_indexes(index_list *list)
{
    size_t kept = 0;

    ARRAY_SORT(list, compare_indexes);
    for (size_t i = 0; i < list->count; i++) {
        if (kept == 0 || list->items[kept - 1] != list->items[i]) {
            list->items[kept++] = list->items[i];
        }
    }
    list->count = kept;
}

static inline void load_add(struct packing_load *restrict load,
                            const struct packing_load *restrict more)
{
    for (size_t i = 0; i < PACKING_RESOURCE_LIMIT; i++) {
        load->amounts[i] += more->amounts[i];
    }
}

static inline void load_subtract(struct packing_load *restrict load,
                                 const struct packing_load *restrict less)
{
    for (size_t i = 0; i < PACKING_RESOURCE_LIMIT; i++) {
        load->amounts[i] -= less->amounts[i];
    }
}

static inline bool load_fits(const struct packing_load *load, const struct packing_load *capacity)
{
    uint8_t exceeded = 0;

    for (size_t i = 0; i < PACKING_RESOURCE_LIMIT; i++) {
        exceeded |= load->amounts[i] > capacity->amounts[i];
    }
    return !exceeded;
}

bool packing_fits(const struct packing_problem *problem, const index_list *atoms)
{
    struct packing_load load = {{0}};

    for (size_t i = 0; i < atoms->count; i++) {
        load_add(&load, &problem->atoms.items[atoms->items[i]]);
        if (!load_fits(&load, &problem->capacity)) {
            return false;
        }
    }
    return true;
}

static size_t random_below(struct packing_search *search, size_t bound)
{
    search->random = search->random * 6364136223846793005U + 1442695040888963407U;
    return (size_t)((search->random >> 32) * bound >> 32);
}

static void count_in(const struct packing_search *search, struct bin *bin, size_t item)
{
    const index_list *atoms = &search->problem->items.items[item];

    for (size_t i = 0; i < atoms->count; i++) {
        if (bin->uses[atoms->items[i]]++ == 0) {
            load_add(&bin->load, &search->problem->atoms.items[atoms->items[i]]);
        }
    }
}

static void count_out(const struct packing_search *search, struct bin *bin, size_t item)
{
    const index_list *atoms = &search->problem->items.items[item];

    for (size_t i = 0; i < atoms->count; i++) {
        if (--bin->uses[atoms->items[i]] == 0) {
            load_subtract(&bin->load, &search->problem->atoms.items[atoms->items[i]]);
        }
    }
}

/* Every bin has room reserved for all the items. */
static void put(struct packing_search *search, size_t item, size_t bin_index)
{
    struct bin *bin = &search->bins[bin_index];

    count_in(search, bin, item);
    bin->items.items[bin->items.count++] = item;
    search->bin_of_item[item] = bin_index;
}

static void take_out(struct packing_search *search, size_t item)
{
    struct bin *bin = &search->bins[search->bin_of_item[item]];
    size_t position = 0;

    while (bin->items.items[position] != item) {
        position++;
    }
    bin->items.items[position] = bin->items.items[--bin->items.count];
    count_out(search, bin, item);
}

/* How many atoms the item would add to the bin, or SIZE_MAX if it does not fit. */
static size_t growth(struct packing_search *search, const struct bin *bin, size_t item)
{
    const index_list *atoms = &search->problem->items.items[item];
    struct packing_load load = bin->load;
    size_t added = 0;

    search->probes++;
    for (size_t i = 0; i < atoms->count; i++) {
        if (bin->uses[atoms->items[i]] == 0) {
            load_add(&load, &search->problem->atoms.items[atoms->items[i]]);
            added++;
        }
    }
    return load_fits(&load, &search->problem->capacity) ? added : SIZE_MAX;
}

/* Looks from bin `first` on, all the way round, for the one that grows least. */
static bool put_where_it_fits(struct packing_search *search, size_t item, size_t first)
{
    size_t least = SIZE_MAX;
    size_t best = 0;

    for (size_t i = 0; i < search->bin_count; i++) {
        size_t bin = (first + i) % search->bin_count;
        size_t added = growth(search, &search->bins[bin], item);

        if (added < least) {
            least = added;
            best = bin;
        }
    }
    if (least != SIZE_MAX) {
        put(search, item, best);
    }
    return least != SIZE_MAX;
}

/* Extends `trial` with items from position `from` on, until its overfull bin fits again. */
static void find_ejection(struct packing_search *search, struct ejection *trial, size_t from,
                          struct ejection *best)
{
    struct bin *bin = &search->bins[trial->bin];

    for (size_t i = from; i < bin->items.count; i++) {
        size_t item = bin->items.items[i];

        if (trial->weight + search->weights[item] >= best->weight) {
            continue;
        }
        search->probes++;
        count_out(search, bin, item);
        trial->items[trial->count++] = item;
        trial->weight += search->weights[item];
        if (load_fits(&bin->load, &search->problem->capacity)) {
            *best = *trial;
        } else if (trial->count < EJECTION_LIMIT) {
            find_ejection(search, trial, i + 1, best);
        }
        trial->weight -= search->weights[item];
        trial->count--;
        count_in(search, bin, item);
    }
}

static void move_to_pool(struct packing_search *search, size_t item)
{
    take_out(search, item);
    search->pool.items[search->pool.count++] = item;
}

static void empty_into_pool(struct packing_search *search, size_t bin)
{
    while (search->bins[bin].items.count > 0) {
        move_to_pool(search, search->bins[bin].items.items[0]);
    }
}

static void force_in(struct packing_search *search, size_t item, size_t first)
{
    struct ejection best = {.bin = first, .weight = UINT64_MAX};

    for (size_t i = 0; i < search->bin_count; i++) {
        struct ejection trial = {.bin = (first + i) % search->bin_count};

        count_in(search, &search->bins[trial.bin], item);
        find_ejection(search, &trial, 0, &best);
        count_out(search, &search->bins[trial.bin], item);
    }
    for (size_t i = 0; i < best.count; i++) {
        move_to_pool(search, best.items[i]);
    }
    if (best.count == 0) {
        empty_into_pool(search, best.bin);
    }
    put(search, item, best.bin);
}

static void shake(struct packing_search *search)
{
    for (size_t i = 0; i < SHAKES_PER_STEP; i++) {
        const struct bin *from = &search->bins[random_below(search, search->bin_count)];

        if (from->items.count > 0) {
            size_t item = from->items.items[random_below(search, from->items.count)];

            take_out(search, item);
            (void)put_where_it_fits(search, item, random_below(search, search->bin_count));
        }
    }
}

/* Lays the items out as in `answer`, less one bin, whose items go to the pool. */
static void start_attempt(struct packing_search *search, const size_t *answer, size_t bin_count)
{
    size_t dissolved = random_below(search, bin_count);

    for (size_t bin = 0; bin < search->bin_count; bin++) {
        empty_into_pool(search, bin);
    }
    search->pool.count = 0;
    search->bin_count = bin_count - 1;
    for (size_t i = 0; i < search->active.count; i++) {
        size_t item = search->active.items[i];

        search->weights[item] = 1;
        if (answer[item] == dissolved) {
            search->pool.items[search->pool.count++] = item;
        } else {
            put(search, item, answer[item] - (answer[item] > dissolved));
        }
    }
}

static bool empty_the_pool(struct packing_search *search)
{
    size_t steps = STEPS_PER_ITEM * search->active.count;

    for (; search->pool.count > 0 && steps > 0 && search->probes < PROBE_LIMIT; steps--) {
        size_t item = search->pool.items[--search->pool.count];
        size_t first = random_below(search, search->bin_count);

        if (!put_where_it_fits(search, item, first)) {
            search->weights[item]++;
            force_in(search, item, first);
            shake(search);
        }
    }
    return search->pool.count == 0;
}

static void keep_answer(const struct packing_search *search, size_t *bin_of_item, size_t *bin_count)
{
    for (size_t item = 0; item < search->problem->items.count; item++) {
        bin_of_item[item] = search->bin_of_item[search->cover[item]];
    }
    *bin_count = search->bin_count;
}

/* No answer has fewer bins than the scarcest resource needs for one copy of each atom. */
static size_t lower_bound(const struct packing_search *search)
{
    const struct packing_problem *problem = search->problem;
    size_t totals[PACKING_RESOURCE_LIMIT] = {0};
    size_t bound = 1;

    for (size_t atom = 0; atom < problem->atoms.count; atom++) {
        bool is_used = false;

        for (size_t bin = 0; bin < search->bin_count; bin++) {
            is_used |= search->bins[bin].uses[atom] > 0;
        }
        for (size_t i = 0; i < PACKING_RESOURCE_LIMIT && is_used; i++) {
            totals[i] += problem->atoms.items[atom].amounts[i];
        }
    }
    for (size_t i = 0; i < PACKING_RESOURCE_LIMIT; i++) {
        size_t capacity = problem->capacity.amounts[i];

        bound = capacity ? max_u64(bound, (totals[i] + capacity - 1) / capacity) : bound;
    }
    return bound;
}

static bool contains(const index_list *whole, const index_list *part)
{
    size_t matched = 0;

    for (size_t i = 0; i < whole->count && matched < part->count; i++) {
        matched += whole->items[i] == part->items[matched];
    }
    return matched == part->count;
}

static int compare_larger_first(const void *left, const void *right, void *context)
{
    const index_list *items = context;
    size_t a = *(const size_t *)left;
    size_t b = *(const size_t *)right;
    int order = compare_u64(items[b].count, items[a].count);

    return order ? order : compare_u64(a, b);
}

/* An item that lies within another goes wherever that one does. */
static void find_active_items(struct packing_search *search)
{
    index_list *items = search->problem->items.items;
    size_t count = search->problem->items.count;
    size_t *order = search->active.items;

    for (size_t i = 0; i < count; i++) {
        order[i] = i;
    }
    qsort_r(order, count, sizeof(*order), compare_larger_first, items);
    for (size_t i = 0; i < count; i++) {
        size_t item = order[i];
        size_t other = 0;

        while (other < search->active.count && !contains(&items[order[other]], &items[item])) {
            other++;
        }
        if (other == search->active.count) {
            order[search->active.count++] = item;
        }
        search->cover[item] = order[other];
    }
}

static bool open_bin(struct packing_search *search)
{
    struct bin *bin = &search->bins[search->bin_count++];

    bin->uses = array_new(search->problem->atoms.count, sizeof(*bin->uses));
    return bin->uses && ARRAY_RESERVE(&bin->items, search->active.count);
}

static bool pack_by_best_fit(struct packing_search *search)
{
    size_t count = search->problem->items.count;

    search->cover = array_new(count, sizeof(*search->cover));
    search->bins = array_new(count, sizeof(*search->bins));
    search->bin_of_item = array_new(count, sizeof(*search->bin_of_item));
    search->weights = array_new(count, sizeof(*search->weights));
    if (!search->cover || !search->bins || !search->bin_of_item || !search->weights ||
        !ARRAY_RESERVE(&search->active, count) || !ARRAY_RESERVE(&search->pool, count)) {
        return false;
    }
    find_active_items(search);
    for (size_t i = 0; i < search->active.count; i++) {
        if (!put_where_it_fits(search, search->active.items[i], 0)) {
            if (!open_bin(search)) {
                return false;
            }
            put(search, search->active.items[i], search->bin_count - 1);
        }
    }
    return true;
}

static void search_release(struct packing_search *search)
{
    for (size_t i = 0; search->bins && i < search->problem->items.count; i++) {
        free(search->bins[i].uses);
        free(search->bins[i].items.items);
    }
    free(search->bins);
    free(search->cover);
    free(search->bin_of_item);
    free(search->weights);
    free(search->active.items);
    free(search->pool.items);
}

bool packing_solve(const struct packing_problem *problem, size_t *bin_of_item, size_t *bin_count,
                   struct error *error)
{
    CLEANUP(search_release) struct packing_search search = {.problem = problem, .random = 1};

    *bin_count = 0;
    if (problem->items.count == 0) {
        return true;
    }
    if (!pack_by_best_fit(&search)) {
        return failure_memory(error);
    }
    keep_answer(&search, bin_of_item, bin_count);

    size_t fewest = lower_bound(&search);
    for (size_t failures = 0; *bin_count > fewest && failures < ATTEMPT_LIMIT;) {
        start_attempt(&search, bin_of_item, *bin_count);
        if (empty_the_pool(&search)) {
            keep_answer(&search, bin_of_item, bin_count);
            failures = 0;
        } else {
            failures++;
        }
    }
    return true;
}

void packing_problem_release(struct packing_problem *problem)
{
    for (size_t i = 0; i < problem->items.count; i++) {
        free(problem->items.items[i].items);
    }
    free(problem->items.items);
    free(problem->atoms.items);
    *problem = (struct packing_problem){0};
}
