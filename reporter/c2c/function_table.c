#include "reporter/c2c/function_table.h"

#include <inttypes.h>

#include "common/util/text.h"
#include "reporter/c2c/names.h"
#include "reporter/c2c/pareto_table.h"
#include "reporter/c2c/writers.h"

/* A tree with more rows on level 3 is abridged for people: nobody would read it, or wait for it. */
enum {
    MOST_ROWS_IN_TERMINAL = 100000,
    MOST_ROWS_IN_PAGE = 3000,
    ABRIDGED_WRITERS = 8,
    ABRIDGED_LINES = 4,
};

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

struct tree_builder {
    struct document *document;
    const struct ranking *ranking;
    struct table_shape shapes[LEVEL_LINES + 1];
    struct line_label *labels; /* by index in the ranking */
    struct line_label other_lines;
    struct c2c_columns pareto_columns;
    struct pareto pareto;
    struct readers readers;
    struct writers writers;
    bool abridged;
};

static void builder_release(struct tree_builder *builder)
{
    free(builder->labels);
    pareto_release(&builder->pareto);
    readers_release(&builder->readers);
    writers_release(&builder->writers);
}

static struct table_shape shape_of(const struct tree_builder *builder, enum level level)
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

static bool label_line(struct tree_builder *builder, size_t index, struct error *error)
{
    struct document *document = builder->document;
    const struct ranking *ranking = builder->ranking;
    const struct ranked_line *line = &ranking->lines.items[index];
    struct line_label *label = &builder->labels[index];

    label->object = c2c_line_object(document, ranking, line->line);
    label->name = value_address(line->address);
    label->link = document_printf(document, "#%s", c2c_line_anchor(document, index));
    if (ranking->is_fleet) {
        uint64_t hosts = c2c_line_host_count(ranking, line);
        const char *text =
            document_printf(document, "%s, on %" PRIu64 " host%s",
                            c2c_text_for_people(label->object), hosts, text_plural(hosts));

        label->name = document_shown(document, label->name, text);
    }
    if (columns_formats_wanted(ranking, FORMAT_TUI)) {
        if (!pareto_fill(&builder->pareto, ranking, line, error)) {
            return false;
        }
        label->detail =
            pareto_table_detail(&builder->pareto_columns, &builder->pareto,
                                (struct cell_source){document, ranking, index, .line = line});
    }
    return true;
}

/* How many of `count` children to show. A row that sums up one other would save nothing. */
static size_t children_to_show(const struct tree_builder *builder, size_t count, size_t if_abridged)
{
    return builder->abridged && count > if_abridged + 1 ? if_abridged : count;
}

static void add_remainder(struct document *document, struct table *table, size_t count,
                          const char *noun, uint64_t stores)
{
    if (count == 0) {
        return;
    }
    const struct value cells[CELL_COUNT] = {
        [CELL_STORES] = value_count(stores),
        [CELL_NAME] = DOCUMENT_TEXT(document, "(%zu more %s)", count, noun),
    };

    document_add_toned_row(document, table, TONE_FAINT, cells);
}

static bool add_lines(struct tree_builder *builder, struct table_row *parent,
                      struct writing_function *writer, struct error *error)
{
    struct table *table = document_add_child_table(builder->document, parent, "lines", 0,
                                                   builder->shapes[LEVEL_LINES]);
    size_t shown = children_to_show(builder, writer->line_count, ABRIDGED_LINES);
    uint64_t stores_left = writer->stores;

    writers_sort_lines(writer, builder->ranking);
    for (size_t i = 0; i < shown; i++) {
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
        struct table_row *row = document_add_row(builder->document, table, cells);
        if (!row) {
            return failure_memory(error);
        }
        row->link = label->link;
        row->detail = label->detail;
        stores_left -= line->stores;
    }
    add_remainder(builder->document, table, writer->line_count - shown, "lines", stores_left);
    return true;
}

static struct table_row *add_function(const struct tree_builder *builder, struct table *table,
                                      enum level level, const struct viewed_function *function,
                                      struct value *cells)
{
    const struct profile *profile = builder->ranking->profile;
    uint64_t depth = builder->ranking->options->depth;

    cells[CELL_CODE_ADDRESS] = value_address(function->code_address);
    cells[CELL_NAME] = c2c_function_symbol(builder->document, profile, function->id);
    cells[CELL_DSO] = c2c_function_object(profile, function->id);
    struct table_row *row = document_add_row(builder->document, table, cells);

    if (row && depth != 0 && level >= depth) {
        row->flags |= ROW_FOLDED;
    }
    return row;
}

static bool add_writers(struct tree_builder *builder, struct table_row *parent,
                        const struct reading_function *reader, struct error *error)
{
    struct table *table = document_add_child_table(builder->document, parent, "writers", 0,
                                                   builder->shapes[LEVEL_WRITERS]);
    uint64_t stores_left = reader->stores;

    if (!writers_fill(&builder->writers, &builder->readers, reader, error)) {
        return false;
    }
    size_t count = builder->writers.listed.count;
    size_t shown = children_to_show(builder, count, ABRIDGED_WRITERS);

    for (size_t i = 0; i < shown; i++) {
        struct writing_function *writer = &builder->writers.listed.items[i];
        struct value cells[CELL_COUNT] = {[CELL_STORES] = value_count(writer->stores)};
        struct table_row *row =
            add_function(builder, table, LEVEL_WRITERS, writer->function, cells);

        if (!add_lines(builder, row, writer, error)) {
            return false;
        }
        stores_left -= writer->stores;
    }
    add_remainder(builder->document, table, count - shown, "functions", stores_left);
    return true;
}

static double cycles_percent(const struct readers *readers, size_t index)
{
    return c2c_percent_of(readers->listed.items[index].function->cycles, readers->cycles);
}

static bool add_reader(struct tree_builder *builder, struct table *table, size_t index,
                       struct error *error)
{
    const struct reading_function *reader = &builder->readers.listed.items[index];
    struct value cells[CELL_COUNT] = {
        [CELL_CYCLES_PERCENT] = value_percent(cycles_percent(&builder->readers, index), 2),
        [CELL_STORES] = value_count(reader->stores),
        [CELL_NUMBER] = value_count(reader->function->cycles),
    };
    struct table_row *row = add_function(builder, table, LEVEL_READERS, reader->function, cells);

    return add_writers(builder, row, reader, error);
}

static size_t readers_to_show(const struct readers *readers)
{
    const struct c2c_options *options = readers->ranking->options;
    size_t most = min_u64(options->top != 0 ? options->top : SIZE_MAX, readers->listed.count);
    size_t count = 0;

    while (count < most && cycles_percent(readers, count) >= options->percent_limit) {
        count++;
    }
    return count;
}

static bool needs_abridging(const struct readers *readers, size_t shown)
{
    uint64_t rows = 0;

    if (columns_formats_wanted(readers->ranking, FOR_PROGRAMS)) {
        return false;
    }
    for (size_t i = 0; i < shown; i++) {
        rows += readers->listed.items[i].write_count;
    }
    return rows > (columns_formats_wanted(readers->ranking, FORMAT_HTML) ? MOST_ROWS_IN_PAGE
                                                                         : MOST_ROWS_IN_TERMINAL);
}

static void note_omissions(struct footer *footer, const struct tree_builder *builder, size_t shown)
{
    const struct readers *readers = &builder->readers;
    uint64_t on_shown_lines = add_saturating(readers->cycles, readers->unpaired_cycles);

    if (shown < readers->listed.count) {
        footer_note(footer, "Reading functions listed: %zu of %zu.", shown, readers->listed.count);
    }
    if (builder->abridged) {
        footer_note(footer, "The tree is large, so lesser writers and lines are summed up. "
                            "JSON and CSV have them all, and so may a smaller --top.");
    }
    if (readers->listed.count == 0 && builder->ranking->lines.count > 0) {
        footer_note(footer, "No contended line has both a reader and a writer with a symbol. "
                            "The line view shows accesses without one.");
    } else if (readers->unpaired_cycles > 0) {
        footer_note(footer,
                    "Readers with no sampled writer are left out, as in perf: %.2f%% of the "
                    "readers' cycles.",
                    c2c_percent_of(readers->unpaired_cycles, on_shown_lines));
    }
    if (readers->unplaced_cycles > 0) {
        footer_note(footer,
                    "The lesser readers of crowded lines would add %.2f%% to the cycles. "
                    "See --show-all.",
                    c2c_percent_of(readers->unplaced_cycles, on_shown_lines));
    }
}

bool function_table_add(struct document *document, struct section *parent,
                        const struct ranking *ranking, struct footer *footer, struct error *error)
{
    CLEANUP(builder_release)
    struct tree_builder builder = {
        .document = document,
        .ranking = ranking,
        .labels = array_new(ranking->lines.count, sizeof(*builder.labels)),
        .other_lines.name = document_shown(document, value_unknown(), "(other lines)"),
        .other_lines.object = value_unknown(),
        .pareto_columns = pareto_table_choose_columns(document, ranking),
    };

    if (!builder.labels || document->failed) {
        return failure_memory(error);
    }
    if (!readers_find(ranking, &builder.readers, error)) {
        return false;
    }
    for (enum level level = LEVEL_READERS; level <= LEVEL_LINES; level++) {
        builder.shapes[level] = shape_of(&builder, level);
    }
    const char *title =
        document_printf(document, "Shared Data Functions Table (%zu entries, sorted on Cycles %%)",
                        builder.readers.listed.count);
    struct table *table = document_add_table(
        document, parent, STYLE(.title = title, .key = "functions", .anchor = "function-table"),
        builder.shapes[LEVEL_READERS]);
    size_t shown = readers_to_show(&builder.readers);

    builder.abridged = needs_abridging(&builder.readers, shown);
    for (size_t i = 0; i < shown; i++) {
        if (!add_reader(&builder, table, i, error)) {
            return false;
        }
    }
    note_omissions(footer, &builder, shown);
    return true;
}
