#include "reporter/c2c/columns.h"

#include <string.h>

#include "reporter/c2c/names.h"

static unsigned mode_traits(const struct display_mode *mode)
{
    static const unsigned families[] = {
        [FAMILY_HITM] = IF_HITM,
        [FAMILY_PEER] = IF_PEER,
        [FAMILY_CONTENDED] = IF_CONTENDED,
    };
    unsigned traits = families[mode->family];

    if (mode->counts_local && mode->counts_remote) {
        return traits | IF_BOTH;
    }
    return traits | (mode->counts_local ? IF_LOCAL : IF_REMOTE);
}

static unsigned traits_of(const struct ranking *ranking)
{
    static const unsigned node_details[] = {IF_NODES, IF_NODE_SHARES, IF_NODE_CPUS};
    const struct c2c_options *options = ranking->options;
    unsigned traits = mode_traits(ranking->mode);

    traits |= ranking->lists_instances ? IF_INSTANCES : IF_SUMMED;
    traits |= ranking->is_fleet ? IF_FLEET : IF_SINGLE;
    if (ranking->lists_instances) {
        traits |= node_details[min_u64(options->node_info, LENGTH_OF(node_details) - 1)];
    }
    traits |= coalescing_has(&ranking->coalescing, COALESCE_PID) ? IF_PID : 0;
    traits |= coalescing_has(&ranking->coalescing, COALESCE_TID) ? IF_TID : 0;
    traits |= coalescing_has(&ranking->coalescing, COALESCE_DSO) ? IF_DSO : 0;
    if (coalescing_has(&ranking->coalescing, COALESCE_IADDR)) {
        traits |= IF_IADDR | IF_DSO | (options->no_source ? 0 : IF_SOURCE);
    }
    return traits;
}

static bool will_be_seen(const struct ranking *ranking, const struct table_column *column)
{
    for (unsigned format = FORMAT_TEXT; format <= FORMAT_TUI; format <<= 1) {
        if (columns_formats_wanted(ranking, format) && table_column_shown_in(column, format)) {
            return true;
        }
    }
    return false;
}

static struct table_column adapt(const struct c2c_options *options, struct table_column column)
{
    if (options->full_symbols) {
        column.max_width = 0;
    }
    if (options->double_lines && column.group && strcmp(column.group, "Cacheline") == 0) {
        column.group = "Double-Cacheline";
    }
    return column;
}

struct c2c_columns columns_choose(struct document *document, const struct ranking *ranking,
                                  const struct column_descriptor *descriptors, size_t count)
{
    unsigned traits = traits_of(ranking);
    struct c2c_columns set = {
        .columns = document_alloc(document, count, sizeof(*set.columns)),
        .descriptors = document_alloc(document, count, sizeof(*set.descriptors)),
    };

    if (!set.columns || !set.descriptors) {
        return (struct c2c_columns){0};
    }
    for (size_t i = 0; i < count; i++) {
        const struct column_descriptor *descriptor = &descriptors[i];

        if ((descriptor->traits & ~traits) == 0 && will_be_seen(ranking, &descriptor->column)) {
            set.columns[set.count] = adapt(ranking->options, descriptor->column);
            set.descriptors[set.count++] = *descriptor;
        }
    }
    return set;
}

struct table_row *columns_add_row(const struct c2c_columns *set, struct table *table,
                                  struct cell_source source)
{
    struct table_row *row = document_add_row(source.document, table, NULL);

    for (size_t i = 0; row && i < set->count; i++) {
        source.argument = set->descriptors[i].argument;
        row->cells[i] = set->descriptors[i].cell(&source);
    }
    return row;
}

struct table_row *columns_add_banner(const struct c2c_columns *set, struct table *table,
                                     struct cell_source source)
{
    struct table_row *row = document_add_row(source.document, table, NULL);

    if (!row) {
        return NULL;
    }
    row->flags = ROW_BANNER;
    for (size_t i = 0; i < set->count; i++) {
        if (set->descriptors[i].banner) {
            source.argument = set->descriptors[i].argument;
            row->cells[i] = set->descriptors[i].banner(&source);
        }
    }
    return row;
}

struct value c2c_cell_index(const struct cell_source *source)
{
    return value_count(source->index);
}

struct value c2c_cell_line_counter(const struct cell_source *source)
{
    return value_count(columns_counter_at(source->line->counts, source->argument));
}

struct value c2c_cell_line_local(const struct cell_source *source)
{
    return value_count(
        display_line_loads(source->ranking->mode->family, source->line->counts).local);
}

struct value c2c_cell_line_remote(const struct cell_source *source)
{
    return value_count(
        display_line_loads(source->ranking->mode->family, source->line->counts).remote);
}

struct value c2c_cell_line_address(const struct cell_source *source)
{
    return value_address(source->line->address);
}

struct value c2c_cell_line_object(const struct cell_source *source)
{
    return c2c_line_object(source->document, source->ranking, source->line->line);
}
