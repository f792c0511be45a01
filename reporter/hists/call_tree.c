#include "reporter/hists/call_tree.h"

#include "reporter/hists/stack.h"

static size_t first_chain_from(const struct row_set *chains, size_t entry)
{
    size_t low = 0;
    size_t high = chains->count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const struct tally_chain *chain = row_set_at(chains, middle);

        if (chain->entry < entry) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

const struct tally_chain *call_tree_chains_of(const struct tally *tally, size_t entry,
                                              size_t *count)
{
    size_t first = first_chain_from(&tally->chains, entry);

    *count = first_chain_from(&tally->chains, entry + 1) - first;
    return *count ? row_set_at(&tally->chains, first) : NULL;
}

/* Moves `*parent`, an index plus one, down to the node for this function. */
static struct call_node *descend(struct row_set *nodes, uint64_t *parent, row_id function,
                                 const struct tally_chain *chain)
{
    struct call_node key = {.parent = *parent, .function = function};
    struct call_node *node = row_set_upsert(nodes, &key);

    if (node) {
        wide_add(&node->cost, wide_value(chain->cost));
        node->samples = add_saturating(node->samples, chain->samples);
        *parent = row_set_index_of(nodes, node) + 1;
    }
    return node;
}

/* A row's own samples show their whole stack; a caller's chains start at its frame. */
static bool add_chain(const struct report_context *context, const struct tally_chain *chain,
                      struct row_set *nodes)
{
    bool inward = context->graph.callers_first;
    struct stack stack;
    uint64_t parent = 0;
    struct call_node *node = descend(nodes, &parent, 0, chain);

    stack_read(context, chain->stack, &stack);
    size_t length =
        inward && chain->position > 0 ? chain->position + 1 : stack.depth - chain->position;

    for (size_t step = 0; node && step < length; step++) {
        size_t position = inward ? length - 1 - step : chain->position + step;

        node = descend(nodes, &parent, stack.functions[position], chain);
    }
    if (!node) {
        return false;
    }
    wide_add(&node->own_cost, wide_value(chain->cost));
    node->own_samples = add_saturating(node->own_samples, chain->samples);
    return true;
}

static int compare_cheapest_first(const void *a, const void *b, void *nodes)
{
    const struct call_node *left = row_set_at(nodes, *(const size_t *)a);
    const struct call_node *right = row_set_at(nodes, *(const size_t *)b);

    if (wide_value(left->cost) != wide_value(right->cost)) {
        return wide_value(left->cost) < wide_value(right->cost) ? -1 : 1;
    }
    return compare_u64(right->function, left->function);
}

static bool link_children(struct row_set *nodes)
{
    size_t *order AUTO_FREE = array_new(nodes->count, sizeof(*order));

    if (!order) {
        return false;
    }
    for (size_t i = 0; i < nodes->count; i++) {
        order[i] = i;
    }
    qsort_r(order, nodes->count, sizeof(*order), compare_cheapest_first, nodes);
    for (size_t i = 0; i < nodes->count; i++) {
        struct call_node *node = row_set_at(nodes, order[i]);

        if (node->parent) {
            struct call_node *parent = row_set_at(nodes, node->parent - 1);

            node->next_sibling = parent->first_child;
            parent->first_child = order[i];
        }
    }
    return true;
}

bool call_tree_build(const struct tally *tally, const struct tally_chain *chains, size_t count,
                     struct row_set *nodes)
{
    *nodes = ROW_SET_OF(struct call_node, cost);
    for (size_t i = 0; i < count; i++) {
        if (!add_chain(tally->context, &chains[i], nodes)) {
            return false;
        }
    }
    return link_children(nodes);
}
