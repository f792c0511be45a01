/* Children and call graphs of random stacks, against following each stack by itself. */
#include <stdio.h>

#include "reporter/hists/call_tree.h"
#include "reporter/hists/tally.h"
#include "support/random.h"
#include "support/testing.h"

enum {
    SEEDS = 200,
    FUNCTIONS = 5, /* so few that stacks recurse, and share their outer frames */
    DEEPEST = 7,
};

static string_id add_name(struct profile *profile, const char *kind, uint64_t number)
{
    char name[32];
    string_id id;

    (void)snprintf(name, sizeof(name), "%s%d", kind, (int)number);
    assert_succeeds(profile_add_text(profile, name, &id, &error));
    return id;
}

static row_id add_row(struct profile *profile, enum table_id table, const void *row)
{
    row_id id;

    assert_succeeds(profile_add_row(profile, table, row, &id, &error));
    return id;
}

static row_id random_function(struct profile *profile, uint64_t *state, uint64_t choices)
{
    const struct function_row row = {.name = add_name(profile, "f", random_below(state, choices))};

    return add_row(profile, TABLE_FUNCTIONS, &row);
}

static struct profile *random_stacks(uint64_t *state)
{
    struct profile *profile =
        profile_new((struct profile_needs){TABLE_BIT(TABLE_HISTS), DIMENSION_STACK});

    assert_non_null(profile);
    add_row(profile, TABLE_RECORDINGS, &(struct recording_row){.flags = RECORDING_CALL_STACKS});

    const struct event_row event = {.name = add_name(profile, "event", 0), .samples = 1};
    row_id event_id = add_row(profile, TABLE_EVENTS, &event);

    for (uint64_t left = 1 + random_below(state, 80); left > 0; left--) {
        struct hist_row hist = {
            .event = event_id,
            .comm = add_name(profile, "comm", random_below(state, 2)),
            .samples = 1,
            .period = 1 + random_below(state, 1000),
        };
        uint64_t frames = 1 + random_below(state, DEEPEST);

        for (uint64_t depth = 0; depth < frames; depth++) {
            hist.function = random_function(profile, state, min_u64(depth + 2, FUNCTIONS));
            hist.stack = add_row(profile, TABLE_FRAMES,
                                 &(struct frame_row){depth, hist.stack, hist.function});
        }
        /* A precise sample may lie in another function than its stack begins in. */
        if (random_below(state, 8) == 0) {
            hist.function = random_function(profile, state, FUNCTIONS);
        }
        add_row(profile, TABLE_HISTS, &hist);
    }
    assert_succeeds(profile_finish(profile, &error));
    return profile;
}

/* What the hist shows under a row of that function, in the graph's direction. False if nothing. */
static bool chain_of(const struct report_context *context, const struct hist_row *hist,
                     row_id function, struct stack *chain)
{
    bool is_inward = context->graph.callers_first;
    struct stack stack;
    size_t start = 0;

    stack_read(context, hist->stack, &stack);
    for (size_t i = 0; i < stack.depth; i++) {
        chain->functions[i] = stack.functions[is_inward ? stack.depth - 1 - i : i];
    }
    chain->depth = stack.depth;
    if (hist->function == function) {
        return true;
    }
    while (start < stack.depth && chain->functions[start] != function) {
        start++;
    }
    if (start == stack.depth || !context->layout.children) {
        return false;
    }
    /* As in perf, the innermost frame shows the whole stack. */
    if (!is_inward || start + 1 < stack.depth) {
        chain->depth -= start;
    }
    memmove(chain->functions, chain->functions + (stack.depth - chain->depth),
            chain->depth * sizeof(row_id));
    return true;
}

static bool starts_with(const struct stack *chain, const struct call_tree *tree, size_t index)
{
    const struct call_node *node = &tree->nodes.items[index];
    bool matches = node->length <= chain->depth;

    for (; matches && node->length > 0; node = &tree->nodes.items[node->parent]) {
        matches = chain->functions[node->length - 1] == node->function;
    }
    return matches;
}

static void check_node(const struct report_context *context, const struct entry *entry,
                       const struct call_tree *tree, size_t index)
{
    const struct hist_row *hists = profile_rows(context->profile, TABLE_HISTS);
    const struct call_node *node = &tree->nodes.items[index];
    uint128 through = 0;
    uint128 own = 0;
    uint128 of_children = 0;
    struct stack chain;

    for (size_t i = 0; i < profile_count(context->profile, TABLE_HISTS); i++) {
        if (hists[i].comm == hists[entry->hist - 1].comm &&
            chain_of(context, &hists[i], entry->function, &chain) &&
            starts_with(&chain, tree, index)) {
            through += hists[i].period;
            own += chain.depth == node->length ? hists[i].period : 0;
        }
    }
    assert_true(node->through.cost == through);
    for (size_t child = node->first_child; child; child = tree->nodes.items[child].next_sibling) {
        of_children += tree->nodes.items[child].through.cost;
    }
    if (index == 0 || call_tree_percent_of(tree, node) >= tree->style->threshold) {
        assert_true(node->own.cost == own);
        assert_true(own + of_children == through);
    }
}

/* Returns how many nodes it checked. */
static size_t check_entry(const struct tally *tally, size_t entry)
{
    const struct report_context *context = tally->context;
    struct call_tree tree = {&tally->chains, &context->graph, .total = (double)tally->totals->cost};
    size_t count;
    const struct chain_run *runs = chains_of_entry(&tally->chains, entry, &count);

    assert_true(call_tree_build(&tree, runs, count));
    assert_true(tree.nodes.items[0].through.cost ==
                tally_sum(tally, tally_slots(tally, 0, entry, 0), SUM_CHILDREN));
    for (size_t i = 0; i < tree.nodes.count; i++) {
        check_node(context, &tally->entries.levels[0].entries.items[entry], &tree, i);
    }
    free(tree.nodes.items);
    return tree.nodes.count;
}

static void every_node_has_the_chains_that_pass_through_it(void **unused)
{
    static const char *const graphs[] = {"graph,0,caller", "graph,0,callee", "graph,3,caller",
                                         "fractal,20,callee", "folded,1,caller"};
    size_t nodes = 0;

    (void)unused;
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        uint64_t state = seed;
        AUTO_PROFILE struct profile *profile = random_stacks(&state);
        const struct hists_options options = {
            .sort = "comm,sym",
            .call_graph = graphs[seed % LENGTH_OF(graphs)],
            .no_children = random_below(&state, 4) == 0,
            .max_stack = random_below(&state, DEEPEST),
        };
        CLEANUP(report_context_release) struct report_context context = {0};
        CLEANUP(tally_release) struct tally tally = {0};

        assert_succeeds(report_context_open(&context, profile, &options, &error));
        assert_succeeds(tally_build(&tally, &context, context.events.groups.items, &error));
        for (size_t entry = 0; entry < tally.entries.levels[0].entries.count; entry++) {
            nodes += check_entry(&tally, entry);
        }
    }
    assert_true(nodes > 20 * (size_t)SEEDS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_node_has_the_chains_that_pass_through_it),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
