#include "reporter/c2c/node_column.h"

#include <inttypes.h>

static void write_share(struct buffer *out, uint64_t part, uint64_t whole)
{
    if (whole == 0) {
        buffer_printf(out, " %6s", "n/a");
    } else {
        buffer_printf(out, " %5.1f%%", c2c_percent_of(part, whole));
    }
}

struct value c2c_cell_nodes(const struct cell_source *source)
{
    CLEANUP(buffer_release) struct buffer text = {0};
    const struct access_counts *counts = &source->row->counts;

    for (size_t i = 0; i < source->row->node_count; i++) {
        const struct node_use *use = &source->row->nodes[i];

        buffer_printf(&text, "%s%2" PRIu64, i > 0 ? " " : "", use->node);
        if (source->argument == NODES_WITH_SHARES) {
            buffer_printf(&text, "{%2" PRIu64, use->cpu_count);
            write_share(&text, use->metric, display_row_metric(source->ranking->mode, counts));
            write_share(&text, use->stores, counts->stores);
            buffer_append_text(&text, "}");
        } else if (source->argument == NODES_WITH_CPUS) {
            buffer_printf(&text, "{%s}", use->cpu_list);
        }
    }
    return value_text(document_copy(source->document, &text));
}

struct value c2c_cell_node_objects(const struct cell_source *source)
{
    struct document *document = source->document;
    struct value nodes = value_empty_list();

    for (size_t i = 0; i < source->row->node_count; i++) {
        const struct node_use *use = &source->row->nodes[i];
        const struct member members[] = {
            {"node", value_count(use->node)},
            {"cpu_cnt", value_count(use->cpu_count)},
            {"cpus", DOCUMENT_TEXT(document, "%s", use->cpu_list)},
            {"loads", value_count(use->metric)},
            {"stores", value_count(use->stores)},
        };

        document_append(document, &nodes, OBJECT_OF(document, members));
    }
    return nodes;
}
