#include "reporter/c2c/node_column.h"

#include <inttypes.h>

typedef void node_writer(struct buffer *out, const struct cell_source *source,
                         const struct node_use *use);

static struct value join_nodes(const struct cell_source *source, node_writer *write_node)
{
    CLEANUP(buffer_release) struct buffer text = {0};

    for (size_t i = 0; i < source->row->node_count; i++) {
        buffer_append_text(&text, i > 0 ? " " : "");
        write_node(&text, source, &source->row->nodes[i]);
    }
    return value_text(document_copy(source->document, &text));
}

static void write_number(struct buffer *out, const struct cell_source *source,
                         const struct node_use *use)
{
    (void)source;
    buffer_printf(out, "%2" PRIu64, use->node);
}

static void write_share(struct buffer *out, uint64_t part, uint64_t whole)
{
    if (whole == 0) {
        buffer_printf(out, " %6s", "n/a");
    } else {
        buffer_printf(out, " %5.1f%%", c2c_percent_of(part, whole));
    }
}

static void write_shares(struct buffer *out, const struct cell_source *source,
                         const struct node_use *use)
{
    const struct access_counts *counts = &source->row->counts;

    buffer_printf(out, "%2" PRIu64 "{%2" PRIu64, use->node, use->cpu_count);
    write_share(out, use->metric, display_row_metric(source->ranking->mode, counts));
    write_share(out, use->stores, counts->stores);
    buffer_append_text(out, "}");
}

static void write_cpus(struct buffer *out, const struct cell_source *source,
                       const struct node_use *use)
{
    (void)source;
    buffer_printf(out, "%2" PRIu64 "{%s}", use->node, use->cpu_list);
}

struct value c2c_cell_node_numbers(const struct cell_source *source)
{
    return join_nodes(source, write_number);
}

struct value c2c_cell_node_shares(const struct cell_source *source)
{
    return join_nodes(source, write_shares);
}

struct value c2c_cell_node_cpus(const struct cell_source *source)
{
    return join_nodes(source, write_cpus);
}

struct value c2c_cell_node_objects(const struct cell_source *source)
{
    struct document *document = source->document;
    size_t count = source->row->node_count;
    struct value *nodes = document_alloc(document, count + 1, sizeof(*nodes));

    if (!nodes) {
        return value_absent();
    }
    for (size_t i = 0; i < count; i++) {
        const struct node_use *use = &source->row->nodes[i];
        const struct member members[] = {
            {"node", value_count(use->node)},
            {"cpu_cnt", value_count(use->cpu_count)},
            {"cpus", value_text(document_printf(document, "%s", use->cpu_list))},
            {"loads", value_count(use->metric)},
            {"stores", value_count(use->stores)},
        };

        nodes[i] = OBJECT_OF(document, members);
    }
    return document_list(document, nodes, count);
}
