#include "reporter/hists/call_tree.h"

#include "common/util/key_sort.h"

#define STACK_ENDS UINT32_MAX

/* A run's stacks that go on to one function. Its `depth` is past that. */
struct branch {
    uint32_t function;
    struct chain_run run;
};

typedef ARRAY_OF(struct branch) branch_list;

/* A child, and its part of the runs. */
struct child_runs {
    uint32_t function;
    struct chain_sum sum;
    size_t first;
    size_t count;
};

double call_tree_percent_of(const struct call_tree *tree, const struct call_node *node)
{
    bool is_fractal = tree->style->kind == GRAPH_FRACTAL;
    double whole = is_fractal ? (double)tree->nodes.items[node->parent].through.cost : tree->total;

    return value_share((double)node->through.cost, whole, 0).real;
}

/* The function that a stack of the run goes on to, or STACK_ENDS. */
static uint32_t next_function(const struct chains *chains, struct chain_run run, uint32_t offset)
{
    size_t stack = run.first + offset;
    bool goes_on = run.depth >= 0 && (uint32_t)run.depth < chains->stacks.items[stack].depth;

    return goes_on ? chains_functions_of(chains, stack)[run.depth] : STACK_ENDS;
}

/* How many of its stacks go the way of the first. The sort made them neighbours. */
static uint32_t count_alike(const struct chains *chains, struct chain_run run, uint32_t function)
{
    uint32_t low = 1;
    uint32_t high = run.count;

    if (next_function(chains, run, high - 1) == function) {
        return high;
    }
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;

        if (next_function(chains, run, middle) == function) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

/* Adds the stacks that end here to the node, and lists the others. */
static bool part_run(const struct call_tree *tree, struct chain_run run, struct call_node *node,
                     branch_list *branches)
{
    while (run.count > 0) {
        struct branch branch = {next_function(tree->chains, run, 0), run};

        branch.run.count = count_alike(tree->chains, run, branch.function);
        branch.run.depth = (int16_t)(run.depth + (tree->style->callers_first ? 1 : -1));
        if (branch.function == STACK_ENDS) {
            chains_add_sum(tree->chains, branch.run, &node->own);
        } else if (!ARRAY_PUSH(branches, branch)) {
            return false;
        }
        run.first += branch.run.count;
        run.count -= branch.run.count;
    }
    return true;
}

/* Of the chains, the least by stack and then by how far from its innermost frame it starts. */
static uint128 least_origin(const struct call_tree *tree, const struct chain_run *runs,
                            size_t count, size_t length)
{
    uint128 least = ~(uint128)0;

    for (const struct chain_run *run = runs; run < runs + count; run++) {
        int64_t start = run->depth + (tree->style->callers_first ? -1 : 1) * (int64_t)length;

        for (size_t i = 0; i < run->count; i++) {
            const struct chain_stack *stack = &tree->chains->stacks.items[run->first + i];
            uint64_t position = run->is_whole ? 0 : (uint64_t)(stack->depth - 1 - start);
            uint128 origin = (uint128)stack->frame << 64 | position;

            least = origin < least ? origin : least;
        }
    }
    return least;
}

static int compare_children(const void *left, const void *right)
{
    const struct child_runs *a = left;
    const struct child_runs *b = right;

    if (a->sum.cost != b->sum.cost) {
        return a->sum.cost > b->sum.cost ? -1 : 1;
    }
    return compare_u64(a->function, b->function);
}

/* The children of one node, costliest first. */
struct children {
    ARRAY_OF(struct child_runs) list;
    struct chain_run *runs;
};

static void children_release(struct children *children)
{
    free(children->list.items);
    free(children->runs);
}

static bool group_branches(const struct chains *chains, const branch_list *branches,
                           struct children *children)
{
    size_t count = branches->count;
    AUTO_FREE struct indexed_key *keys = array_new(2 * count, sizeof(*keys));

    children->runs = array_new(count, sizeof(*children->runs));
    if (!keys || !children->runs) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        keys[i] = (struct indexed_key){branches->items[i].function, i};
    }
    key_sort(keys, keys + count, count);
    for (size_t i = 0; i < count; i++) {
        const struct branch *branch = &branches->items[keys[i].index];

        if ((i == 0 || keys[i].key != keys[i - 1].key) &&
            !ARRAY_PUSH(&children->list, (struct child_runs){branch->function, .first = i})) {
            return false;
        }
        struct child_runs *child = &children->list.items[children->list.count - 1];
        children->runs[i] = branch->run;
        chains_add_sum(chains, branch->run, &child->sum);
        child->count++;
    }
    ARRAY_SORT(&children->list, compare_children);
    return true;
}

static bool find_children(const struct call_tree *tree, const struct chain_run *runs, size_t count,
                          struct call_node *node, struct children *children)
{
    AUTO_ARRAY branch_list branches = {0};
    enum graph_kind kind = tree->style->kind;

    for (size_t i = 0; i < count; i++) {
        if (!part_run(tree, runs[i], node, &branches)) {
            return false;
        }
    }
    if (node->own.samples > 0 && (kind == GRAPH_FLAT || kind == GRAPH_FOLDED)) {
        node->least_origin = least_origin(tree, runs, count, node->length);
    }
    return group_branches(tree->chains, &branches, children);
}

static bool add_children(struct call_tree *tree, size_t parent, const struct chain_run *runs,
                         size_t count)
{
    CLEANUP(children_release) struct children children = {0};
    size_t first = tree->nodes.count;

    if (!find_children(tree, runs, count, &tree->nodes.items[parent], &children) ||
        !ARRAY_RESERVE(&tree->nodes, first + children.list.count)) {
        return false;
    }
    for (size_t i = 0; i < children.list.count; i++) {
        tree->nodes.items[tree->nodes.count++] = (struct call_node){
            .parent = parent,
            .function = children.list.items[i].function,
            .through = children.list.items[i].sum,
            .next_sibling = i + 1 < children.list.count ? first + i + 1 : 0,
            .length = tree->nodes.items[parent].length + 1,
        };
        tree->nodes.items[parent].first_child = first;
    }
    for (size_t i = 0; i < children.list.count; i++) {
        const struct child_runs *child = &children.list.items[i];
        bool is_only_way = children.list.count == 1 && tree->nodes.items[parent].own.samples == 0;

        if (!is_only_way &&
            call_tree_percent_of(tree, &tree->nodes.items[first + i]) < tree->style->threshold) {
            break;
        }
        if (!add_children(tree, first + i, children.runs + child->first, child->count)) {
            return false;
        }
    }
    return true;
}

bool call_tree_build(struct call_tree *tree, const struct chain_run *runs, size_t count)
{
    struct call_node root = {0};

    for (size_t i = 0; i < count; i++) {
        chains_add_sum(tree->chains, runs[i], &root.through);
    }
    return ARRAY_PUSH(&tree->nodes, root) && add_children(tree, 0, runs, count);
}
