#include "reporter/c2c/function_table.h"

#include <inttypes.h>

#include "reporter/c2c/functions.h"
#include "reporter/c2c/names.h"
#include "reporter/c2c/pareto_table.h"

/* The levels share their visible columns, by position, and differ in their keys. */
enum {
    CELL_CYCLES_PERCENT,
    CELL_STORES,
    CELL_CODE_ADDRESS,
    CELL_NAME,
    CELL_DSO,
    CELL_NUMBER, /* a reader's cycles, or a line's index */
    CELL_OBJECT,
    CELL_COUNT,
};

enum level {
    LEVEL_READERS = 1,
    LEVEL_WRITERS,
    LEVEL_LINES,
};

static const char *const level_keys[][CELL_COUNT] = {
    [LEVEL_READERS] = {"cycles_percent", "stores", "code_address", "sym", "dso", "cycles"},
    [LEVEL_WRITERS] = {NULL, "stores", "code_address", "sym", "dso"},
    [LEVEL_LINES] = {NULL, "stores", NULL, "address", NULL, "index", "object"},
};

/* What every mention of one line shows. */
struct line_label {
    struct value name; /* absent until it is first needed */
    struct value object;
    const char *link;
    const struct section *detail;
};

struct builder {
    struct document *document;
    const struct ranking *ranking;
    struct table_shape shapes[LEVEL_LINES + 1];
    struct line_label *labels; /* by index in the ranking */
    struct line_label other_lines;
    struct column_set pareto_columns;
    struct pareto pareto;
};

static void builder_release(struct builder *builder)
{
    free(builder->labels);
    pareto_release(&builder->pareto);
}

static struct table_shape shape_of(const struct builder *builder, enum level level)
{
    static const struct table_column common[CELL_COUNT] = {
        [CELL_CYCLES_PERCENT] = {"%", .flags = COLUMN_HEAT | COLUMN_BAR, .top = "Cycles",
                                 .min_width = 7},
        [CELL_STORES] = {"count", .top = "Store", .min_width = 7},
        [CELL_CODE_ADDRESS] = {"Code address", .min_width = 18},
        [CELL_NAME] = {"Function / Contending function / Cacheline",
                       .flags = COLUMN_LEFT | COLUMN_TREE},
    };
    struct table_column *columns = document_alloc(builder->document, CELL_COUNT, sizeof(*columns));

    if (!columns) {
        return (struct table_shape){0};
    }
    for (size_t i = 0; i < CELL_COUNT; i++) {
        columns[i] = common[i];
        columns[i].key = level_keys[level][i];
    }
    if (!builder->ranking->options->code_addresses) {
        columns[CELL_CODE_ADDRESS].title = NULL;
    }
    return (struct table_shape){columns, CELL_COUNT, level == LEVEL_READERS ? 0 : TABLE_ALIGNED};
}

static bool label_line(struct builder *builder, size_t index, struct error *error)
{
    struct document *document = builder->document;
    const struct ranking *ranking = builder->ranking;
    const struct ranked_line *line = &ranking->lines.items[index];
    struct line_label *label = &builder->labels[index];

    label->object = line_object(document, ranking, line->line);
    label->name = value_address(line->address);
    label->link = document_printf(document, "#%s", line_anchor(document, index));
    if (ranking->is_fleet) {
        uint64_t hosts = line_host_count(ranking, line);
        const char *text =
            document_printf(document, "%s, on %" PRIu64 " host%s", text_for_people(label->object),
                            hosts, hosts == 1 ? "" : "s");

        label->name = document_shown(document, label->name, text);
    }
    if (formats_wanted(ranking, FORMAT_TUI)) {
        if (!pareto_fill(&builder->pareto, ranking, line, error)) {
            return false;
        }
        label->detail = pareto_detail(&builder->pareto_columns, &builder->pareto,
                                      (struct cell_source){document, ranking, index, .line = line});
    }
    return true;
}

static bool add_lines(struct builder *builder, struct table_row *parent,
                      const struct writing_function *writer, struct error *error)
{
    struct table *table =
        add_child_table(builder->document, parent, "lines", 0, builder->shapes[LEVEL_LINES]);

    for (size_t i = 0; i < writer->line_count; i++) {
        const struct written_line *line = &writer->lines[i];
        const struct line_label *label =
            line->index != NO_LINE ? &builder->labels[line->index] : &builder->other_lines;

        if (label->name.kind == VALUE_ABSENT && !label_line(builder, line->index, error)) {
            return false;
        }
        const struct value cells[CELL_COUNT] = {
            [CELL_STORES] = value_count(line->stores),
            [CELL_NAME] = label->name,
            [CELL_NUMBER] = line->index != NO_LINE ? value_count(line->index) : value_unknown(),
            [CELL_OBJECT] = label->object,
        };
        struct table_row *row = add_row(builder->document, table, cells);
        if (!row) {
            return failure_memory(error);
        }
        row->link = label->link;
        row->detail = label->detail;
    }
    return true;
}

static struct table_row *add_function(const struct builder *builder, struct table *table,
                                      enum level level, row_id function, struct value *cells)
{
    const struct profile *profile = builder->ranking->profile;

    cells[CELL_NAME] = function_symbol(builder->document, profile, function);
    cells[CELL_DSO] = function_object(profile, function);
    struct table_row *row = add_row(builder->document, table, cells);
    uint64_t depth = builder->ranking->options->depth;

    if (row && depth != 0 && level >= depth) {
        row->flags |= ROW_FOLDED;
    }
    return row;
}

static bool add_reader(struct builder *builder, struct table *readers,
                       const struct reading_function *reader, double percent, struct error *error)
{
    struct value reader_cells[CELL_COUNT] = {
        [CELL_CYCLES_PERCENT] = value_percent(percent, 2),
        [CELL_STORES] = value_count(reader->stores),
        [CELL_CODE_ADDRESS] = value_address(reader->code_address),
        [CELL_NUMBER] = value_count(reader->cycles),
    };
    struct table_row *parent =
        add_function(builder, readers, LEVEL_READERS, reader->function, reader_cells);
    struct table *writers =
        add_child_table(builder->document, parent, "writers", 0, builder->shapes[LEVEL_WRITERS]);

    for (size_t i = 0; i < reader->writer_count; i++) {
        const struct writing_function *writer = &reader->writers[i];
        struct value cells[CELL_COUNT] = {
            [CELL_STORES] = value_count(writer->stores),
            [CELL_CODE_ADDRESS] = value_address(writer->code_address),
        };
        struct table_row *row =
            add_function(builder, writers, LEVEL_WRITERS, writer->function, cells);

        if (!add_lines(builder, row, writer, error)) {
            return false;
        }
    }
    return true;
}

static size_t readers_to_list(const struct c2c_options *options, const struct function_tree *tree)
{
    size_t most =
        options->top != 0 ? min_u64(options->top, tree->reader_count) : tree->reader_count;
    size_t count = 0;

    while (count < most &&
           percent_of(tree->readers[count].cycles, tree->cycles) >= options->percent_limit) {
        count++;
    }
    return count;
}

static void note_omissions(struct footer *footer, const struct ranking *ranking,
                           const struct function_tree *tree, size_t listed)
{
    uint64_t on_shown_lines = add_saturating(tree->cycles, tree->unpaired_cycles);

    if (listed < tree->reader_count) {
        footer_note(footer, "Reading functions listed: %zu of %zu.", listed, tree->reader_count);
    }
    if (tree->reader_count == 0 && ranking->lines.count > 0) {
        footer_note(footer, "No contended line has both a reader and a writer with a symbol. "
                            "The line view shows accesses without one.");
    } else if (tree->unpaired_cycles > 0) {
        footer_note(footer,
                    "Readers with no sampled writer are left out, as in perf: %.2f%% of the "
                    "readers' cycles.",
                    percent_of(tree->unpaired_cycles, on_shown_lines));
    }
    if (tree->unplaced_cycles > 0) {
        footer_note(footer,
                    "The lesser readers of crowded lines would add %.2f%% to the cycles. "
                    "See --show-all.",
                    percent_of(tree->unplaced_cycles, on_shown_lines));
    }
}

bool add_function_table(struct document *document, struct section *parent,
                        const struct ranking *ranking, struct footer *footer, struct error *error)
{
    CLEANUP(function_tree_release) struct function_tree tree = {0};
    CLEANUP(builder_release)
    struct builder builder = {
        .document = document,
        .ranking = ranking,
        .labels = array_new(ranking->lines.count, sizeof(*builder.labels)),
        .other_lines.name = document_shown(document, value_unknown(), "(other lines)"),
        .other_lines.object = value_unknown(),
        .pareto_columns = pareto_columns_choose(document, ranking),
    };

    if (!builder.labels) {
        return failure_memory(error);
    }
    if (!function_tree_make(ranking, &tree, error)) {
        return false;
    }
    for (enum level level = LEVEL_READERS; level <= LEVEL_LINES; level++) {
        builder.shapes[level] = shape_of(&builder, level);
    }
    const char *title =
        document_printf(document, "Shared Data Functions Table (%zu entries, sorted on Cycles %%)",
                        tree.reader_count);
    struct table *readers = add_table(
        document, parent, STYLE(.title = title, .key = "functions", .anchor = "function-table"),
        builder.shapes[LEVEL_READERS]);
    size_t listed = readers_to_list(ranking->options, &tree);

    for (size_t i = 0; i < listed; i++) {
        const struct reading_function *reader = &tree.readers[i];

        if (!add_reader(&builder, readers, reader, percent_of(reader->cycles, tree.cycles),
                        error)) {
            return false;
        }
    }
    note_omissions(footer, ranking, &tree, listed);
    return true;
}
