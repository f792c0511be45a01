#include "reporter/render/text_table.h"

#include <string.h>

#include "reporter/render/text_style.h"

enum {
    COLUMN_GAP = 2,
    TREE_STEP = 2,
    STAGGER_STEP = 3,
    /* A longer cell pushes its own row out of line, instead of padding all the others. */
    WIDEST_COLUMN = 256,
    PREFETCHED_ROWS = 8,
};

static size_t title_width(const char *title)
{
    return title ? min_u64(text_style_width(title, strlen(title)), WIDEST_COLUMN) : 0;
}

static bool has_flag(const struct placed_column *placed, unsigned flags)
{
    return (placed->column->flags & flags) != 0;
}

static bool is_tree_column(const struct table_layout *layout, const struct placed_column *placed)
{
    return has_flag(placed, COLUMN_TREE) && !layout->staggered;
}

/* Values that differ here may still look alike. */
static bool are_identical(struct value a, struct value b)
{
    return a.kind == b.kind && a.decimals == b.decimals && a.length == b.length &&
           a.count == b.count;
}

/* Leaves the cell's text and its width in the column. */
static void format_cell(struct table_layout *layout, struct placed_column *placed,
                        struct row_view view, struct value value)
{
    struct buffer *text = &placed->text;

    if (are_identical(value, placed->value) && !is_tree_column(layout, placed)) {
        return;
    }
    buffer_truncate(text, 0);
    if (is_tree_column(layout, placed) && layout->has_branches) {
        bool branch = table_row_has_children(view.row, layout->format);

        buffer_append_repeated(text, ' ', view.depth * TREE_STEP);
        buffer_append_text(text, !branch ? "  " : view.folded ? "+ " : "- ");
    }
    value_append_display(text, value);
    if (placed->column->max_width && placed->column->flags & COLUMN_CUT_END) {
        buffer_truncate(text,
                        text_style_fit(buffer_text(text), text->size, placed->column->max_width));
    } else if (placed->column->max_width) {
        text_style_shorten(text, placed->column->max_width);
    }
    placed->value = value;
    placed->text_width = text_style_width(buffer_text(text), text->size);
    layout->failed |= text->failed;
}

static void measure_row(struct table_layout *layout, struct row_view view)
{
    size_t position = 0;

    for (size_t i = 0; i < view.table->column_count && position < layout->columns.count; i++) {
        if (!table_column_shown_in(&view.table->columns[i], layout->format)) {
            continue;
        }
        struct placed_column *placed = &layout->columns.items[position++];
        format_cell(layout, placed, view, view.row->cells[i]);

        size_t width =
            placed->text_width + (has_flag(placed, COLUMN_JOINED | COLUMN_TIGHT) ? 1 : 0);
        placed->width = max_u64(placed->width, min_u64(width, WIDEST_COLUMN));
    }
}

/* Rows may share their texts, which then lie anywhere. Gives the row to fetch for next. */
static const struct table_row *prefetch_texts(const struct table *table,
                                              const struct table_row *row)
{
    for (size_t i = 0; row && i < table->column_count; i++) {
        if (row->cells[i].kind == VALUE_SHOWN) {
            prefetch(row->cells[i].shown);
        }
    }
    return row ? row->next : NULL;
}

static const struct table_row *row_to_prefetch(const struct table *table)
{
    const struct table_row *row = table->rows;

    for (size_t i = 0; row && i < PREFETCHED_ROWS; i++) {
        row = row->next;
    }
    return row;
}

static void measure_rows(struct table_layout *layout, const struct table *table, size_t depth)
{
    const struct table_row *ahead = row_to_prefetch(table);

    for (const struct table_row *row = table->rows; row; row = row->next) {
        ahead = prefetch_texts(table, ahead);
        if (!format_is_in(row->only, layout->format)) {
            continue;
        }
        layout->deepest = max_u64(layout->deepest, depth);
        measure_row(layout, (struct row_view){.table = table, .row = row, .depth = depth});
        if ((row->flags & ROW_FOLDED) && layout->format != FORMAT_TUI) {
            continue;
        }
        for (const struct table *child = row->children; child; child = child->next) {
            if ((child->flags & TABLE_ALIGNED) && table_shown_in(child, layout->format)) {
                measure_rows(layout, child, depth + 1);
            }
        }
    }
}

/* The end of the run of columns that share the title of the one at `first`. */
static size_t title_run_end(const struct table_layout *layout, size_t first)
{
    size_t end = first + 1;

    while (end < layout->columns.count && has_flag(&layout->columns.items[end], COLUMN_JOINED)) {
        end++;
    }
    return end;
}

static size_t group_run_end(const struct table_layout *layout, size_t first)
{
    const char *group = layout->columns.items[first].column->group;
    size_t end = title_run_end(layout, first);

    while (group && end < layout->columns.count) {
        const char *next = layout->columns.items[end].column->group;

        if (!next || strcmp(next, group) != 0) {
            break;
        }
        end = title_run_end(layout, end);
    }
    return end;
}

static size_t run_width(const struct table_layout *layout, size_t first, size_t end)
{
    size_t width = layout->columns.items[first].width;

    for (size_t i = first + 1; i < end; i++) {
        width += layout->columns.items[i].gap + layout->columns.items[i].width;
    }
    return width;
}

static void widen_run(struct table_layout *layout, size_t first, size_t end, size_t needed)
{
    size_t width = run_width(layout, first, end);

    if (needed > width) {
        layout->columns.items[first].width += needed - width;
    }
}

static void make_room_for_titles(struct table_layout *layout)
{
    for (size_t i = 0; i < layout->columns.count; i = title_run_end(layout, i)) {
        const struct placed_column *placed = &layout->columns.items[i];
        size_t width =
            max_u64(title_width(placed->column->title), title_width(placed->column->top));

        widen_run(layout, i, title_run_end(layout, i), width + has_flag(placed, COLUMN_TIGHT));
    }
    for (size_t i = 0; i < layout->columns.count; i = group_run_end(layout, i)) {
        size_t end = group_run_end(layout, i);
        size_t width = title_width(layout->columns.items[i].column->group);

        widen_run(layout, i, end, width > 0 && end > i + 1 ? width + strlen("-  -") : width);
    }
}

bool table_layout_measure(struct table_layout *layout, const struct table *table,
                          enum format format)
{
    *layout = (struct table_layout){
        .table = table,
        .format = format,
        .staggered = (table->flags & TABLE_STAGGERED) && format == FORMAT_TEXT,
    };
    for (size_t i = 0; i < table->column_count; i++) {
        const struct table_column *column = &table->columns[i];
        bool touches =
            layout->columns.count == 0 || (column->flags & (COLUMN_JOINED | COLUMN_TIGHT));
        struct placed_column placed = {column, .gap = touches ? 0 : COLUMN_GAP,
                                       .width = column->min_width};

        if (table_column_shown_in(column, format) && !ARRAY_PUSH(&layout->columns, placed)) {
            return false;
        }
    }
    for (const struct table_row *row = table->rows; row && !layout->has_branches; row = row->next) {
        layout->has_branches = table_row_has_children(row, format);
    }
    measure_rows(layout, table, 0);
    if (!(table->flags & TABLE_NO_HEADER)) {
        make_room_for_titles(layout);
    }
    return !layout->failed;
}

void table_layout_release(struct table_layout *layout)
{
    for (size_t i = 0; i < layout->columns.count; i++) {
        buffer_release(&layout->columns.items[i].text);
    }
    free(layout->columns.items);
    *layout = (struct table_layout){0};
}

static bool has_perf_header(const struct table_layout *layout)
{
    return (layout->table->flags & TABLE_PERF_HEADER) && layout->format == FORMAT_TEXT;
}

static size_t stagger_width(const struct table_layout *layout)
{
    return layout->staggered ? layout->deepest * STAGGER_STEP : 0;
}

static void append_title(struct buffer *out, const char *title, size_t width, bool left)
{
    size_t padding = width - min_u64(width, title_width(title));

    buffer_append_repeated(out, ' ', left ? 0 : padding);
    (void)text_style_append_cut(out, title ? title : "", WIDEST_COLUMN);
    buffer_append_repeated(out, ' ', left ? padding : 0);
}

static void append_dashed_title(struct buffer *out, const char *title, size_t width)
{
    size_t dashes = width - title_width(title) - 2;

    buffer_append_repeated(out, '-', dashes / 2);
    buffer_append_text(out, " ");
    (void)text_style_append_cut(out, title, WIDEST_COLUMN);
    buffer_append_text(out, " ");
    buffer_append_repeated(out, '-', dashes - dashes / 2);
}

enum header_line {
    HEADER_UPPER,
    HEADER_TITLES,
    HEADER_DOTS,
};

static void append_header_line(const struct table_layout *layout, enum header_line line,
                               size_t indent, struct buffer *out)
{
    buffer_append_repeated(out, ' ', indent);
    buffer_append_text(out, has_perf_header(layout) ? "# " : "");
    buffer_append_repeated(out, line == HEADER_DOTS ? '.' : ' ', stagger_width(layout));

    for (size_t i = 0, end; i < layout->columns.count; i = end) {
        const struct placed_column *placed = &layout->columns.items[i];
        const struct table_column *column = placed->column;
        bool left = has_flag(placed, COLUMN_LEFT | COLUMN_TREE);

        end = line == HEADER_UPPER ? group_run_end(layout, i) : title_run_end(layout, i);
        size_t width = run_width(layout, i, end);

        buffer_append_repeated(out, ' ', placed->gap);
        if (line == HEADER_DOTS) {
            buffer_append_repeated(out, '.', width);
        } else if (line == HEADER_TITLES) {
            append_title(out, column->title, width, left);
        } else if (title_width(column->group) > 0 && end > i + 1) {
            append_dashed_title(out, column->group, width);
        } else {
            append_title(out, column->group ? column->group : column->top, width, left);
        }
    }
    text_style_end_line(out);
}

static void append_bare_comment(size_t indent, struct buffer *out)
{
    buffer_append_repeated(out, ' ', indent);
    buffer_append_text(out, "#\n");
}

void table_layout_append_header(const struct table_layout *layout, size_t indent,
                                struct buffer *out)
{
    bool has_upper = false;

    if (layout->table->flags & TABLE_NO_HEADER) {
        return;
    }
    for (size_t i = 0; i < layout->columns.count; i++) {
        has_upper |= layout->columns.items[i].column->group || layout->columns.items[i].column->top;
    }
    if (has_perf_header(layout)) {
        append_bare_comment(indent, out);
    }
    if (has_upper) {
        append_header_line(layout, HEADER_UPPER, indent, out);
    }
    append_header_line(layout, HEADER_TITLES, indent, out);
    if (has_perf_header(layout)) {
        append_header_line(layout, HEADER_DOTS, indent, out);
        append_bare_comment(indent, out);
    }
}

static enum tone tone_of_cell(const struct placed_column *placed, struct row_view view,
                              struct value value)
{
    value = value_underlying(value);
    if (!view.colour || value.kind == VALUE_ABSENT) {
        return TONE_PLAIN;
    }
    if (has_flag(placed, COLUMN_HEAT) && value.kind == VALUE_PERCENT && value.real >= 0.5) {
        return value.real >= 5 ? TONE_BAD : TONE_GOOD;
    }
    return view.row->tone;
}

void table_layout_append_row(struct table_layout *layout, struct row_view view, struct buffer *out)
{
    size_t stagger = stagger_width(layout);
    size_t position = 0;

    buffer_append_text(out, has_perf_header(layout) ? "  " : "");
    buffer_append_repeated(out, ' ', layout->staggered ? view.depth * STAGGER_STEP : 0);

    for (size_t i = 0; i < view.table->column_count && position < layout->columns.count; i++) {
        if (!table_column_shown_in(&view.table->columns[i], layout->format)) {
            continue;
        }
        struct placed_column *placed = &layout->columns.items[position++];
        const struct buffer *text = &placed->text;
        enum tone tone = tone_of_cell(placed, view, view.row->cells[i]);
        bool left = has_flag(placed, COLUMN_LEFT | COLUMN_TREE);

        format_cell(layout, placed, view, view.row->cells[i]);
        size_t padding = placed->width - min_u64(placed->width, placed->text_width);

        buffer_append_repeated(out, ' ', placed->gap + (left ? stagger : padding));
        stagger = left ? 0 : stagger;
        text_style_tone_begin(out, tone);
        buffer_append(out, buffer_text(text), text->size);
        text_style_tone_end(out, tone);
        bool ends_line = position == layout->columns.count && layout->format == FORMAT_TEXT;
        buffer_append_repeated(out, ' ', left && !ends_line ? padding : 0);
    }
    out->failed |= layout->failed;
}

size_t table_layout_child_indent(const struct table_layout *layout, size_t depth)
{
    /* perf starts call chains in the 13th column. */
    size_t margin = has_perf_header(layout) ? 12 : 4;

    return margin + depth * (layout->staggered ? STAGGER_STEP : TREE_STEP);
}

struct table_printer {
    struct table_layout layout;
    bool colour;
    size_t indent;
    struct buffer *out;
};

static void print_rule(const struct table_printer *printer, size_t width)
{
    size_t margin = has_perf_header(&printer->layout) ? 2 : 0;

    buffer_append_repeated(printer->out, ' ', printer->indent + margin);
    buffer_append_repeated(printer->out, '-', width - min_u64(width, margin));
    text_style_end_line(printer->out);
}

static void print_row(struct table_printer *printer, struct row_view view)
{
    size_t rule_width = 0;

    if (view.row->flags & ROW_BANNER) {
        struct buffer plain CLEANUP(buffer_release) = {0};
        struct row_view uncoloured = view;

        uncoloured.colour = false;
        table_layout_append_row(&printer->layout, uncoloured, &plain);
        text_style_end_line(&plain);
        rule_width = max_u64(text_style_width(buffer_text(&plain), plain.size), 1) - 1;
        printer->out->failed |= plain.failed;
        print_rule(printer, rule_width);
    }
    buffer_append_repeated(printer->out, ' ', printer->indent);
    table_layout_append_row(&printer->layout, view, printer->out);
    text_style_end_line(printer->out);
    if (view.row->flags & ROW_BANNER) {
        print_rule(printer, rule_width);
    }
}

static void print_rows(struct table_printer *printer, const struct table *table, size_t depth)
{
    enum format format = printer->layout.format;
    const struct table_row *ahead = row_to_prefetch(table);

    for (const struct table_row *row = table->rows; row; row = row->next) {
        bool folded = (row->flags & ROW_FOLDED) != 0;

        ahead = prefetch_texts(table, ahead);
        if (!format_is_in(row->only, format)) {
            continue;
        }
        print_row(printer, (struct row_view){table, row, depth, folded, printer->colour});
        for (const struct table *child = row->children; child && !folded; child = child->next) {
            if (child->row_count == 0 || !table_shown_in(child, format)) {
                continue;
            }
            if (child->flags & TABLE_ALIGNED) {
                print_rows(printer, child, depth + 1);
            } else {
                size_t indent =
                    printer->indent + table_layout_child_indent(&printer->layout, depth);
                text_table_append(child, format, printer->colour, indent, printer->out);
            }
        }
        if (row->flags & (ROW_BANNER | ROW_SPACED)) {
            buffer_append_text(printer->out, "\n");
        }
    }
}

void text_table_append(const struct table *table, enum format format, bool colour, size_t indent,
                       struct buffer *out)
{
    struct table_printer printer = {.colour = colour, .indent = indent, .out = out};

    if (table_layout_measure(&printer.layout, table, format)) {
        table_layout_append_header(&printer.layout, indent, out);
        print_rows(&printer, table, 0);
    } else {
        out->failed = true;
    }
    table_layout_release(&printer.layout);
}
