/*
 * A tree-table is one flat <table>: each row says how deep it lies, and a child with columns of its
 * own is a table inside a row of class "nest". The script finds the tree from that.
 */
#include <stdio.h>
#include <string.h>

#include "reporter/render/html_writer.h"

enum {
    /* With the script running, a longer table shows this many rows until it is asked for more. */
    ROWS_AT_FIRST = 100,
    BAR_SCALES = 64,
};

struct table_walk {
    struct html_writer *writer;
    size_t width; /* columns that the page shows */
    /* By position: the percentage that fills a bar. Neighbours of one group share theirs. */
    double bar_scales[BAR_SCALES];
};

/* Where a row lies in its tree. */
struct place {
    unsigned depth;
    bool hidden; /* under a folded row, or past the first rows */
};

static bool is_shown(const struct table_column *column)
{
    return table_column_shown_in(column, FORMAT_HTML);
}

static bool same_group(const struct table_column *a, const struct table_column *b)
{
    return a->group && b->group && strcmp(a->group, b->group) == 0;
}

static size_t next_shown(const struct table *table, size_t index)
{
    while (index < table->column_count && !is_shown(&table->columns[index])) {
        index++;
    }
    return index;
}

/* The end of the run of shown columns that have the group of the one at `first`. */
static size_t group_end(const struct table *table, size_t first, size_t *span)
{
    size_t end = next_shown(table, first + 1);

    for (*span = 1;
         end < table->column_count && same_group(&table->columns[first], &table->columns[end]);
         (*span)++) {
        end = next_shown(table, end + 1);
    }
    return end;
}

static double largest_bar(const struct table *table, size_t first, size_t end)
{
    double largest = 0;

    for (size_t i = first; i < end; i++) {
        for (const struct table_row *row = table->rows;
             row && (table->columns[i].flags & COLUMN_BAR); row = row->next) {
            double number;

            if (value_as_number(row->cells[i], &number) && number > largest) {
                largest = number;
            }
        }
    }
    return largest;
}

static void measure(struct table_walk *walk, const struct table *table)
{
    for (size_t first = next_shown(table, 0); first < table->column_count;) {
        size_t span;
        size_t end = group_end(table, first, &span);
        double scale = largest_bar(table, first, end);

        for (; span > 0; span--, walk->width++) {
            if (walk->width < BAR_SCALES) {
                walk->bar_scales[walk->width] = scale;
            }
        }
        first = end;
    }
}

static void write_group_headers(struct html_writer *writer, const struct table *table)
{
    size_t start = writer->out->size;
    bool has_groups = false;

    html_writer_markup(writer, "<tr class=\"groups\">");
    for (size_t first = next_shown(table, 0); first < table->column_count;) {
        const char *group = table->columns[first].group;
        size_t span;

        first = group_end(table, first, &span);
        has_groups |= group != NULL;
        if (group) {
            buffer_printf(writer->out, "<th scope=\"colgroup\" colspan=\"%zu\"><span>", span);
            html_writer_text(writer, group);
            html_writer_markup(writer, "</span></th>");
        } else {
            html_writer_markup(writer, "<td></td>");
        }
    }
    html_writer_markup(writer, "</tr>\n");
    if (!has_groups) {
        buffer_truncate(writer->out, start);
    }
}

static bool has_several_events(const struct table *table)
{
    for (size_t i = 0; i < table->column_count; i++) {
        if (table->columns[i].event && table->columns[i].event_index > 0) {
            return true;
        }
    }
    return false;
}

static void write_column_headers(struct html_writer *writer, const struct table *table)
{
    bool names_events = has_several_events(table);
    const char *title = "";

    html_writer_markup(writer, "<tr class=\"titles\">");
    for (size_t i = next_shown(table, 0); i < table->column_count; i = next_shown(table, i + 1)) {
        const struct table_column *column = &table->columns[i];

        if (column->title[0] != '\0' || !(column->flags & COLUMN_JOINED)) {
            title = column->title;
        }
        html_writer_markup(writer, column->flags & COLUMN_LEFT ? "<th scope=\"col\" class=\"l\">"
                                                               : "<th scope=\"col\">");
        if (column->top) {
            html_writer_text(writer, column->top);
            html_writer_markup(writer, "\n");
        }
        html_writer_text(writer, title);
        if (names_events && column->event) {
            html_writer_markup(writer, "<small>");
            html_writer_text(writer, column->event);
            html_writer_markup(writer, "</small>");
        }
        html_writer_markup(writer, "</th>");
    }
    html_writer_markup(writer, "</tr>\n");
}

static size_t first_with_flag(const struct table *table, unsigned flag, size_t otherwise)
{
    for (size_t i = next_shown(table, 0); i < table->column_count; i = next_shown(table, i + 1)) {
        if (table->columns[i].flags & flag) {
            return i;
        }
    }
    return otherwise;
}

/* The column that takes the indentation and the fold button. */
static size_t tree_column(const struct table *table)
{
    size_t first = next_shown(table, 0);

    if (table->flags & TABLE_STAGGERED) {
        first = first_with_flag(table, COLUMN_LEFT, first);
    }
    return first_with_flag(table, COLUMN_TREE, first);
}

/* The column whose text is the row's link: the one most likely to name it. */
static size_t link_column(const struct table *table, const struct table_row *row)
{
    size_t fallback = first_with_flag(table, COLUMN_LEFT, next_shown(table, 0));

    for (size_t i = next_shown(table, 0); i < table->column_count; i = next_shown(table, i + 1)) {
        if ((table->columns[i].flags & COLUMN_LEFT) && row->cells[i].kind == VALUE_TEXT) {
            fallback = i;
            break;
        }
    }
    return first_with_flag(table, COLUMN_TREE | COLUMN_LINK, fallback);
}

static bool has_detail(const struct table_row *row)
{
    return row->detail && format_is_in(row->detail->style.only, FORMAT_HTML);
}

/* A detail starts folded, and so do children enough to push the row's siblings out of sight. */
static bool starts_folded(const struct table_row *row)
{
    if (row->children && row->children->row_count > ROWS_AT_FIRST) {
        return true;
    }
    return (row->flags & ROW_FOLDED) || !table_row_has_children(row, FORMAT_HTML);
}

static const char *heat_class(const struct table_column *column, struct value value)
{
    double number;

    if (!value_as_number(value, &number) || value.kind == VALUE_ADDRESS) {
        return "";
    }
    if (number == 0) {
        return " z";
    }
    return (column->flags & COLUMN_HEAT) && value.kind == VALUE_PERCENT && number >= 5 ? " hot"
                                                                                       : "";
}

static void open_cell(const struct table_walk *walk, const struct table_column *column,
                      size_t position, struct value value, bool is_tree)
{
    struct buffer *out = walk->writer->out;
    double scale = position < BAR_SCALES ? walk->bar_scales[position] : 100;
    double number = 0;
    bool is_number = value_as_number(value, &number);
    bool has_bar = (column->flags & COLUMN_BAR) && is_number && number > 0 && scale > 0;
    char classes[32];

    (void)snprintf(classes, sizeof(classes), "%s%s%s%s", column->flags & COLUMN_LEFT ? " l" : "",
                   is_tree ? " tree" : "", has_bar ? " bar" : "", heat_class(column, value));
    buffer_append_text(out, "<td");
    if (classes[0] != '\0') {
        buffer_printf(out, " class=\"%s\"", classes + 1);
    }
    if (has_bar) {
        buffer_printf(out, " style=\"--bar:%.0f%%\"", number < scale ? 100 * number / scale : 100);
    }
    /* The script sorts by the text unless that is rounded or reworded. */
    if (is_number && (value.kind == VALUE_SHOWN || value.kind == VALUE_PERCENT) && number != 0) {
        buffer_printf(out, " data-v=\"%.7g\"", number);
    }
    buffer_append_text(out, ">");
}

static void write_cell_text(struct html_writer *writer, const struct table_column *column,
                            struct value value)
{
    const char *text = value.kind == VALUE_SHOWN ? value.shown->text : NULL;

    if (value.kind == VALUE_TEXT) {
        text = value.text;
    }
    if (column->max_width == 0 || !text || strlen(text) <= column->max_width) {
        html_writer_linked_value(writer, value);
        return;
    }
    buffer_printf(writer->out, "<span class=\"cut\" style=\"max-width:%uch\"", column->max_width);
    html_writer_attribute(writer, "title", text);
    html_writer_markup(writer, ">");
    html_writer_linked_value(writer, value);
    html_writer_markup(writer, "</span>");
}

static void write_cells(const struct table_walk *walk, const struct table *table,
                        const struct table_row *row, bool in_tree)
{
    struct html_writer *writer = walk->writer;
    bool can_fold = table_row_has_children(row, FORMAT_HTML) || has_detail(row);
    size_t tree = in_tree ? tree_column(table) : SIZE_MAX;
    size_t link = html_writer_can_link(writer, row->link) ? link_column(table, row) : SIZE_MAX;
    size_t position = 0;

    for (size_t i = next_shown(table, 0); i < table->column_count; i = next_shown(table, i + 1)) {
        open_cell(walk, &table->columns[i], position++, row->cells[i], i == tree);
        if (i == tree && can_fold) {
            buffer_printf(writer->out,
                          "<button class=\"fold\" aria-label=\"Fold or unfold\""
                          " aria-expanded=\"%s\"></button>",
                          starts_folded(row) ? "false" : "true");
        }
        if (i == link) {
            html_writer_markup(writer, "<a");
            html_writer_attribute(writer, "href", row->link);
            html_writer_markup(writer, ">");
        }
        write_cell_text(writer, &table->columns[i], row->cells[i]);
        html_writer_markup(writer, i == link ? "</a></td>" : "</td>");
    }
    if (position < walk->width) {
        buffer_printf(writer->out, "<td colspan=\"%zu\"></td>", walk->width - position);
    }
}

/* `classes` has a space before each name. The tag is left open for more attributes. */
static void open_row(struct html_writer *writer, struct place place, const char *classes)
{
    html_writer_markup(writer, "<tr");
    if (place.hidden || classes[0] != '\0') {
        buffer_printf(writer->out, " class=\"%s%s\"", place.hidden ? "off" : "",
                      place.hidden ? classes : classes + 1);
    }
    if (place.depth > 0) {
        buffer_printf(writer->out, " data-depth=\"%u\" style=\"--depth:%u\"", place.depth,
                      place.depth);
    }
}

static void open_nest(const struct table_walk *walk, struct place place)
{
    open_row(walk->writer, place, " nest");
    buffer_printf(walk->writer->out, "><td colspan=\"%zu\">\n", walk->width);
}

static void write_rows(const struct table_walk *walk, const struct table *table, struct place place,
                       bool in_tree);

static void write_row(const struct table_walk *walk, const struct table *table,
                      const struct table_row *row, struct place place, bool in_tree)
{
    struct html_writer *writer = walk->writer;
    struct place below = {place.depth + 1, place.hidden || starts_folded(row)};

    open_row(writer, place,
             html_writer_tone_class(row->flags & ROW_BANNER ? TONE_STRONG : row->tone));
    html_writer_attribute(writer, "id", row->anchor);
    html_writer_markup(writer, ">");
    write_cells(walk, table, row, in_tree);
    html_writer_markup(writer, "</tr>\n");
    for (const struct table *child = row->children; child; child = child->next) {
        if (!table_shown_in(child, FORMAT_HTML) || child->row_count == 0) {
            continue;
        }
        if (child->flags & TABLE_ALIGNED) {
            write_rows(walk, child, below, in_tree);
        } else {
            open_nest(walk, below);
            render_html_table(writer, child);
            html_writer_markup(writer, "</td></tr>\n");
        }
    }
    if (has_detail(row)) {
        open_nest(walk, below);
        render_html_section(writer, row->detail);
        html_writer_markup(writer, "</td></tr>\n");
    }
}

static void write_rows(const struct table_walk *walk, const struct table *table, struct place place,
                       bool in_tree)
{
    size_t count = 0;

    for (const struct table_row *row = table->rows; row; row = row->next) {
        if (format_is_in(row->only, FORMAT_HTML)) {
            place.hidden |= place.depth == 0 && count++ == ROWS_AT_FIRST;
            write_row(walk, table, row, place, in_tree);
        }
    }
}

static bool is_tree(const struct table *table)
{
    for (const struct table_row *row = table->rows; row; row = row->next) {
        if (table_row_has_children(row, FORMAT_HTML) || has_detail(row)) {
            return true;
        }
    }
    return false;
}

void render_html_table(struct html_writer *writer, const struct table *table)
{
    struct table_walk walk = {.writer = writer};

    if (table->row_count == 0) {
        html_writer_markup(writer, "<p class=\"note\">No rows.</p>\n");
        return;
    }
    measure(&walk, table);
    buffer_printf(writer->out, "<div class=\"table\"><table data-page=\"%d\">\n", ROWS_AT_FIRST);
    if (!(table->flags & TABLE_NO_HEADER)) {
        html_writer_markup(writer, "<thead>\n");
        write_group_headers(writer, table);
        write_column_headers(writer, table);
        html_writer_markup(writer, "</thead>\n");
    }
    html_writer_markup(writer, "<tbody>\n");
    write_rows(&walk, table, (struct place){0}, is_tree(table));
    html_writer_markup(writer, "</tbody></table></div>\n");
}
