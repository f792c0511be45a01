/*
 * A section as the lines that can be seen now. A table's row is formatted only when it is drawn,
 * and a table is measured once, so folding and scrolling cost little however many rows there are.
 * Whether a row is folded is kept in its ROW_FOLDED flag, which this changes.
 */
#ifndef REPORTER_TUI_OUTLINE_H
#define REPORTER_TUI_OUTLINE_H

#include "common/util/row_set.h"
#include "reporter/model/document.h"
#include "reporter/render/text_table.h"

#define NO_LINE SIZE_MAX

struct outline_line {
    const char *text;      /* with the text renderer's colour escapes; NULL for a row */
    size_t serial;         /* numbers the text outside tables from 1, whatever is folded */
    struct table_row *row; /* NULL for text */
    const struct table *table;
    struct table_layout *layout;
    size_t depth;
    size_t indent;
    size_t parent; /* the line of the row that it lies under, or NO_LINE */
    size_t header; /* the first line of its outermost table's header */
    size_t header_count;
};

typedef ARRAY_OF(struct outline_line) outline_lines;

/* Starts zeroed but for the section, which it borrows. */
struct outline {
    const struct section *section;
    outline_lines lines;
    struct row_set layouts; /* by the table's address */
    struct arena text;
    bool failed; /* memory ran out; sticky */
};

enum outline_reach {
    REACH_UNFOLDED,
    REACH_EVERYTHING,
};

/* Lists the lines anew, with prose wrapped at `width`. */
void outline_build(struct outline *outline, size_t width, enum outline_reach reach);
void outline_release(struct outline *outline);

/* Appends the line's text, with colour escapes if asked and if it is a row. */
void outline_format(const struct outline_line *line, bool colour, struct buffer *out);

/* The line that shows what `like` did in an earlier build, or NO_LINE. */
size_t outline_find(const struct outline *outline, const struct outline_line *like);

#endif
