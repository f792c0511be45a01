#include "reporter/hists/chains.h"

#include <string.h>

#include "common/util/key_sort.h"

bool chains_add(struct chains *chains, struct numbered_hist hist, const struct stack *stack,
                uint32_t own_entry, uint32_t caller_group)
{
    const struct chain_stack added = {
        .start = chains->functions.count,
        .depth = (uint32_t)stack->depth,
        .hist = (uint32_t)hist.id,
        .own_entry = own_entry,
        .caller_group = caller_group,
        .frame = hist.row->stack,
    };

    if (!ARRAY_RESERVE(&chains->functions, added.start + stack->depth + 1)) {
        return false;
    }
    for (size_t position = stack->depth; position-- > 0;) {
        chains->functions.items[chains->functions.count++] = (uint32_t)stack->functions[position];
    }
    return ARRAY_PUSH(&chains->stacks, added);
}

/* Any order of functions will do, so long as a stack comes before those that go on from it. */
static int compare_stacks(const void *left, const void *right, void *functions)
{
    const struct chain_stack *a = left;
    const struct chain_stack *b = right;
    const uint32_t *all = functions;
    int order = compare_u64(a->caller_group, b->caller_group);

    if (order == 0) {
        order = memcmp(all + a->start, all + b->start, min_u64(a->depth, b->depth) * sizeof(*all));
    }
    return order ? order : compare_u64(a->depth, b->depth);
}

/* What is known of an entry while the stacks go by. Each number is an index plus one. */
struct entry_progress {
    uint32_t last_stack;
    uint32_t last_run;
};

struct run_maker {
    struct chains *chains;
    struct entries *entries;
    bool is_inward;
    struct entry_progress *progress;
    size_t stack;
    size_t shared_depth;             /* frames that it has in common with the one before */
    uint32_t callers[DEEPEST_STACK]; /* the entries of its frames, by depth */
    size_t known_callers;
};

static bool can_extend(const struct run_maker *maker, const struct chain_run *last,
                       struct chain_run added)
{
    /* Going outward, the first frame must be the same too, since nothing parts them later. */
    int must_share = added.depth + !maker->is_inward;
    const struct chain_stack *stacks = maker->chains->stacks.items;

    return last->first + last->count == added.first && last->depth == added.depth &&
           last->is_whole == added.is_whole && maker->shared_depth >= (size_t)must_share &&
           stacks[last->first].caller_group == stacks[added.first].caller_group;
}

/* A recursive function's chain starts at the frame that comes first. */
static bool add_chain(struct run_maker *maker, uint32_t entry, size_t depth, bool is_whole)
{
    struct chains *chains = maker->chains;
    struct entry_progress *progress = &maker->progress[entry];
    struct chain_run run = {(uint32_t)maker->stack, 1, entry, (int16_t)depth, is_whole};

    if (progress->last_stack == maker->stack + 1) {
        return true;
    }
    progress->last_stack = (uint32_t)maker->stack + 1;
    if (is_whole) {
        run.depth =
            (int16_t)(maker->is_inward ? 0 : (int)chains->stacks.items[run.first].depth - 1);
    }
    if (progress->last_run && can_extend(maker, &chains->runs.items[progress->last_run - 1], run)) {
        chains->runs.items[progress->last_run - 1].count++;
        return true;
    }
    progress->last_run = (uint32_t)chains->runs.count + 1;
    return chains->runs.count < ROW_SET_LIMIT && ARRAY_PUSH(&chains->runs, run);
}

static bool add_chains_of_callers(struct run_maker *maker, struct numbered_hist hist)
{
    const struct chain_stack *stack = &maker->chains->stacks.items[maker->stack];
    const uint32_t *functions = chains_functions_of(maker->chains, maker->stack);
    bool ends_in_own = stack->depth > 0 && functions[stack->depth - 1] == hist.row->function;
    size_t count = stack->depth - ends_in_own;
    size_t known = min_u64(min_u64(maker->known_callers, maker->shared_depth), count);

    maker->known_callers = count;
    if (!entries_find_callers(maker->entries, hist, stack->caller_group, functions + known,
                              count - known, maker->callers + known)) {
        return false;
    }
    for (size_t step = 0; step < count; step++) {
        size_t depth = maker->is_inward ? step : count - 1 - step;

        if (!add_chain(maker, maker->callers[depth], depth, depth + 1 == stack->depth)) {
            return false;
        }
    }
    return true;
}

static size_t count_shared_frames(const struct chains *chains, size_t index)
{
    const struct chain_stack *stack = &chains->stacks.items[index];
    size_t shared = 0;

    if (index == 0 || stack[-1].caller_group != stack->caller_group) {
        return 0;
    }
    const uint32_t *before = chains_functions_of(chains, index - 1);
    const uint32_t *functions = chains_functions_of(chains, index);
    size_t most = min_u64(stack[-1].depth, stack->depth);

    while (shared < most && before[shared] == functions[shared]) {
        shared++;
    }
    return shared;
}

static bool make_runs(struct run_maker *maker)
{
    const struct report_context *context = maker->entries->context;
    struct chains *chains = maker->chains;
    struct hist_row room = {0};

    for (size_t i = 0; i < chains->stacks.count; i++) {
        const struct chain_stack *stack = &chains->stacks.items[i];
        const struct numbered_hist hist = {narrow_hists_read(context->profile, stack->hist, &room),
                                           stack->hist};

        chains->sums_before[i + 1] = (struct chain_sum){
            chains->sums_before[i].cost + hists_cost_of(context->options, hist.row),
            chains->sums_before[i].samples + hist.row->samples,
        };
        maker->stack = i;
        maker->shared_depth = count_shared_frames(chains, i);
        if (!add_chain(maker, stack->own_entry, 0, true) ||
            (context->layout.children && !add_chains_of_callers(maker, hist))) {
            return false;
        }
    }
    return true;
}

static bool sort_runs_by_entry(struct chains *chains)
{
    size_t count = chains->runs.count;
    AUTO_FREE struct indexed_key *keys = array_new(2 * count, sizeof(*keys));
    struct chain_run *sorted = keys ? array_new(count, sizeof(*sorted)) : NULL;

    if (!sorted) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        keys[i] = (struct indexed_key){chains->runs.items[i].entry, i};
    }
    key_sort(keys, keys + count, count);
    for (size_t i = 0; i < count; i++) {
        sorted[i] = chains->runs.items[keys[i].index];
    }
    free(chains->runs.items);
    chains->runs.items = sorted;
    chains->runs.capacity = count;
    return true;
}

bool chains_finish(struct chains *chains, struct entries *entries)
{
    const struct report_context *context = entries->context;
    size_t entry_count = entries->levels[context->layout.level_count - 1].entries.count;

    if (chains->stacks.count == 0) {
        return true;
    }
    AUTO_FREE struct entry_progress *progress = array_new(entry_count, sizeof(*progress));
    struct run_maker maker = {chains, entries, context->graph.callers_first, .progress = progress};

    qsort_r(chains->stacks.items, chains->stacks.count, sizeof(*chains->stacks.items),
            compare_stacks, chains->functions.items);
    chains->sums_before = array_new(chains->stacks.count + 1, sizeof(*chains->sums_before));
    return progress && chains->sums_before && make_runs(&maker) && sort_runs_by_entry(chains);
}

void chains_release(struct chains *chains)
{
    free(chains->functions.items);
    free(chains->stacks.items);
    free(chains->sums_before);
    free(chains->runs.items);
}

static size_t count_runs_before(const struct chains *chains, size_t entry)
{
    size_t low = 0;
    size_t high = chains->runs.count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (chains->runs.items[middle].entry < entry) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

const struct chain_run *chains_of_entry(const struct chains *chains, size_t entry, size_t *count)
{
    size_t first = count_runs_before(chains, entry);

    *count = count_runs_before(chains, entry + 1) - first;
    return *count ? &chains->runs.items[first] : NULL;
}
