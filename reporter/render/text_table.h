/* Tables in a fixed-width font. The text renderer draws them whole; the TUI, a line at a time. */
#ifndef REPORTER_RENDER_TEXT_TABLE_H
#define REPORTER_RENDER_TEXT_TABLE_H

#include "common/util/array.h"
#include "reporter/model/table.h"

struct placed_column {
    const struct table_column *column;
    size_t gap; /* before it */
    size_t width;
    /* Its latest cell, since the one in the next row is often the same. */
    struct value value;
    struct buffer text;
    size_t text_width;
};

/* The columns of one table and of its aligned descendants. Borrows the table. */
struct table_layout {
    const struct table *table;
    enum format format;
    ARRAY_OF(struct placed_column) columns;
    bool staggered;
    size_t deepest;    /* the greatest depth of a row; the table's own are at 0 */
    bool has_branches; /* some row has children, so the tree column has markers */
    bool failed;       /* memory ran out */
};

/* Where a row stands, and how it is to look. */
struct row_view {
    const struct table *table; /* the layout's own, or an aligned descendant */
    const struct table_row *row;
    size_t depth;
    bool folded;
    bool colour;
};

/* Measures every row that can be seen. False when memory runs out; release it either way. */
MUST_CHECK bool table_layout_measure(struct table_layout *layout, const struct table *table,
                                     enum format format);
void table_layout_release(struct table_layout *layout);

/* Appends whole lines, each after `indent` spaces. */
void table_layout_append_header(const struct table_layout *layout, size_t indent,
                                struct buffer *out);

/* Appends one line, with no newline. */
void table_layout_append_row(struct table_layout *layout, struct row_view view, struct buffer *out);

/* How far right of its row a child table that is not aligned is drawn. */
size_t table_layout_child_indent(const struct table_layout *layout, size_t depth);

void text_table_append(const struct table *table, enum format format, bool colour, size_t indent,
                       struct buffer *out);

#endif
