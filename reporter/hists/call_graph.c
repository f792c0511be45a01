#include "reporter/hists/call_graph.h"

#include <inttypes.h>
#include <string.h>

#include "reporter/hists/call_tree.h"
#include "reporter/hists/hist_table.h"
#include "reporter/hists/stack.h"

/* Each fork moves its branches this far right, as in perf. */
#define OPEN_MARGIN "|          "
#define CLOSED_MARGIN "           "

struct graph_builder {
    struct document *document;
    const struct report_context *context;
    const struct call_graph_style *style;
    struct call_tree tree;
    uint64_t printed;
    struct table *lines;
    struct buffer margin;
};

static const struct call_node *node_at(const struct graph_builder *builder, uint64_t index)
{
    return &builder->tree.nodes.items[index];
}

static const struct call_node *link_to(const struct graph_builder *builder, uint64_t index)
{
    return index ? node_at(builder, index) : NULL;
}

static const char *frame_name(struct graph_builder *builder, const struct call_node *node)
{
    const struct profile *profile = builder->context->profile;
    const struct function_row *function = profile_row(profile, TABLE_FUNCTIONS, node->function);

    if (function->name) {
        return profile_text(profile, function->name);
    }
    return document_printf(builder->document, "%s%s0x%" PRIx64,
                           profile_text(profile, function->object), function->object ? "+" : "",
                           function->address);
}

/* Siblings come costliest first, so the first that falls short ends them. */
static const struct call_node *shown_node(const struct graph_builder *builder, uint64_t index)
{
    const struct call_node *node = link_to(builder, index);

    return node && call_tree_percent_of(&builder->tree, node) >= builder->style->threshold ? node
                                                                                           : NULL;
}

/* The next frame, if every chain through this node goes on to it. */
static const struct call_node *only_successor(const struct graph_builder *builder,
                                              const struct call_node *node)
{
    const struct call_node *child = link_to(builder, node->first_child);

    return child && !child->next_sibling && node->own.samples == 0 ? child : NULL;
}

static bool within_print_limit(struct graph_builder *builder)
{
    return builder->style->print_limit == 0 || builder->printed++ < builder->style->print_limit;
}

static uint64_t samples_of(struct chain_sum sum)
{
    return sum.samples > UINT64_MAX ? UINT64_MAX : (uint64_t)sum.samples;
}

static const char *figure_text(struct graph_builder *builder, double percent, struct chain_sum sum)
{
    switch (builder->style->value) {
    case GRAPH_PERIOD:
        return document_printf(builder->document, "%.0Lf", (long double)sum.cost);
    case GRAPH_SAMPLES:
        return document_printf(builder->document, "%" PRIu64, samples_of(sum));
    default:
        return document_printf(builder->document, "%.2f%%", percent);
    }
}

static void draw_line(struct graph_builder *builder, const char *lead, const char *text)
{
    struct value line =
        DOCUMENT_TEXT(builder->document, "%s%s%s", buffer_text(&builder->margin), lead, text);

    document_add_row(builder->document, builder->lines, &line);
}

static void draw_branches(struct graph_builder *builder, const struct call_node *parent);

/* Draws what follows a node whose own line is drawn, behind a wider margin. */
static void draw_rest(struct graph_builder *builder, const struct call_node *node,
                      const char *margin)
{
    size_t margin_size = builder->margin.size;

    buffer_append_text(&builder->margin, margin);
    for (const struct call_node *next; (next = only_successor(builder, node)); node = next) {
        draw_line(builder, "", frame_name(builder, next));
    }
    draw_branches(builder, node);
    buffer_truncate(&builder->margin, margin_size);
}

static void draw_branches(struct graph_builder *builder, const struct call_node *parent)
{
    const struct call_node *node = shown_node(builder, parent->first_child);

    while (node && within_print_limit(builder)) {
        const struct call_node *next = shown_node(builder, node->next_sibling);
        const char *figure =
            figure_text(builder, call_tree_percent_of(&builder->tree, node), node->through);

        draw_line(builder, "|", "");
        draw_line(builder, document_printf(builder->document, "%c--%s--", next ? '|' : ' ', figure),
                  frame_name(builder, node));
        draw_rest(builder, node, next ? OPEN_MARGIN : CLOSED_MARGIN);
        node = next;
    }
}

static void draw_tree(struct graph_builder *builder)
{
    const struct call_node *root = node_at(builder, 0);
    const struct call_node *trunk = shown_node(builder, root->first_child);

    /* A branch goes without its figure only if it is the whole of the row. */
    if (!trunk || trunk->next_sibling) {
        draw_branches(builder, root);
        return;
    }
    draw_line(builder, "|", "");
    draw_line(builder, "---", frame_name(builder, trunk));
    draw_rest(builder, trunk, "   ");
}

static double own_percent(const struct graph_builder *builder, const struct call_node *node)
{
    return value_share((double)node->own.cost, builder->tree.total, 0).real;
}

static void draw_whole_chain(struct graph_builder *builder, const struct call_node *end)
{
    const char *figure = figure_text(builder, own_percent(builder, end), end->own);
    struct buffer folded CLEANUP(buffer_release) = {0};
    const struct call_node *path[DEEPEST_STACK];
    size_t length = 0;

    for (const struct call_node *node = end; node->length > 0;
         node = node_at(builder, node->parent)) {
        path[length++] = node;
    }
    if (builder->style->kind == GRAPH_FLAT) {
        draw_line(builder, figure, "");
        while (length > 0) {
            draw_line(builder, "    ", frame_name(builder, path[--length]));
        }
        return;
    }
    for (const char *separator = " "; length > 0; separator = ";") {
        buffer_printf(&folded, "%s%s", separator, frame_name(builder, path[--length]));
    }
    builder->document->failed |= folded.failed;
    draw_line(builder, figure, buffer_text(&folded));
}

static int compare_own_costs(const void *a, const void *b)
{
    const struct call_node *left = *(const struct call_node *const *)a;
    const struct call_node *right = *(const struct call_node *const *)b;

    if (left->own.cost != right->own.cost) {
        return left->own.cost > right->own.cost ? -1 : 1;
    }
    if (left->least_origin != right->least_origin) {
        return left->least_origin < right->least_origin ? -1 : 1;
    }
    return compare_u64(left->length, right->length);
}

static void draw_whole_chains(struct graph_builder *builder)
{
    ARRAY_OF(const struct call_node *) ends AUTO_ARRAY = {0};

    for (size_t i = 1; i < builder->tree.nodes.count; i++) {
        const struct call_node *node = node_at(builder, i);

        if (node->own.samples > 0 && own_percent(builder, node) >= builder->style->threshold) {
            builder->document->failed |= !ARRAY_PUSH(&ends, node);
        }
    }
    ARRAY_SORT(&ends, compare_own_costs);
    for (size_t i = 0; i < ends.count && within_print_limit(builder); i++) {
        draw_whole_chain(builder, ends.items[i]);
    }
}

/* Text and the TUI draw the lines under the row; a page unfolds them in a fixed-width font. */
static void add_drawing(struct graph_builder *builder, struct table_row *row)
{
    static const struct table_column columns[] = {{.title = "", .flags = COLUMN_LEFT}};
    struct document *document = builder->document;
    bool on_page = builder->context->format == FORMAT_HTML;

    builder->lines = document_add_child_table(document, row, NULL, FORMAT_TEXT | FORMAT_TUI,
                                              SHAPE(columns, TABLE_NO_HEADER));
    if (builder->style->kind == GRAPH_FLAT || builder->style->kind == GRAPH_FOLDED) {
        draw_whole_chains(builder);
    } else {
        draw_tree(builder);
    }
    if (!builder->lines || builder->lines->row_count == 0) {
        return;
    }
    row->flags |= ROW_SPACED;
    if (on_page) {
        struct section *detail = document_detached_group(document, NO_STYLE);
        struct section *verbatim = document_add_verbatim(document, detail, NO_STYLE);

        for (const struct table_row *line = builder->lines->rows; line; line = line->next) {
            document_add_line(document, verbatim, "%s", line->cells[0].text);
        }
        row->detail = detail;
    }
}

static void add_branch_data(struct graph_builder *builder, struct table_row *row, const char *key,
                            const struct call_node *parent)
{
    static const struct table_column columns[] = {
        {.key = "frames"},
        {.key = "percent"},
        {.key = "samples"},
        {.key = "period"},
    };
    struct document *document = builder->document;
    const struct call_node *node = shown_node(builder, parent->first_child);
    struct table *table =
        node ? document_add_child_table(document, row, key, FORMAT_JSON, SHAPE(columns, 0)) : NULL;

    for (; node && within_print_limit(builder); node = shown_node(builder, node->next_sibling)) {
        string_list frames AUTO_ARRAY = {0};
        const struct call_node *last = node;

        for (const struct call_node *next = node; next; next = only_successor(builder, next)) {
            document->failed |= !ARRAY_PUSH(&frames, frame_name(builder, next));
            last = next;
        }
        struct value cells[] = {
            document_text_list(document, frames.items, frames.count),
            value_percent(call_tree_percent_of(&builder->tree, node), 2),
            value_count(samples_of(node->through)),
            hist_table_value_of_sum(node->through.cost),
        };
        add_branch_data(builder, document_add_row(document, table, cells), "branches", last);
    }
}

void call_graph_add(struct document *document, struct table_row *row, const struct tally *tally,
                    size_t entry)
{
    if (tally->chains.runs.count == 0) {
        return;
    }
    const struct report_context *context = tally->context;
    size_t member = tally->group->leading_member;
    const uint128 *slots = tally_slots(tally, context->layout.level_count - 1, entry, member);
    struct graph_builder builder = {
        .document = document,
        .context = context,
        .style = &context->graph,
        .tree = {&tally->chains, &context->graph, .total = (double)tally->totals[member].cost},
    };
    double cost = (double)tally_sum(tally, slots, SUM_CHILDREN);
    bool too_small = context->graph.kind != GRAPH_FRACTAL &&
                     value_share(cost, builder.tree.total, 0).real < context->graph.threshold;
    size_t count = 0;
    const struct chain_run *runs =
        too_small ? NULL : chains_of_entry(&tally->chains, entry, &count);

    if (count == 0) {
        return;
    }
    if (!call_tree_build(&builder.tree, runs, count)) {
        document->failed = true;
    } else if (context->format == FORMAT_JSON) {
        add_branch_data(&builder, row, "call_graph", node_at(&builder, 0));
    } else {
        add_drawing(&builder, row);
    }
    document->failed |= builder.margin.failed;
    buffer_release(&builder.margin);
    free(builder.tree.nodes.items);
}
