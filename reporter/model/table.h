/*
 * A tree-table: columns, and rows that may hold child tables with columns of their own.
 *
 * Views build tables through document.h; renderers walk these structs, all of which the document
 * owns. Zero is the default for every field, so most columns need only a title and a key.
 */
#ifndef REPORTER_MODEL_TABLE_H
#define REPORTER_MODEL_TABLE_H

#include "reporter/model/value.h"

/* A set of these says where a section, table, column or row appears. 0 means everywhere. */
enum format {
    FORMAT_TEXT = 1 << 0,
    FORMAT_JSON = 1 << 1,
    FORMAT_CSV = 1 << 2,
    FORMAT_HTML = 1 << 3,
    FORMAT_TUI = 1 << 4,
    FOR_PEOPLE = FORMAT_TEXT | FORMAT_HTML | FORMAT_TUI,
    FOR_PROGRAMS = FORMAT_JSON | FORMAT_CSV,
};

static inline bool format_is_in(unsigned only, enum format format)
{
    return only == 0 || (only & format) != 0;
}

/* Colour, where there is any. It never carries a meaning that the words do not. */
enum tone {
    TONE_PLAIN,
    TONE_STRONG,
    TONE_FAINT,
    TONE_GOOD,
    TONE_WARNING,
    TONE_BAD,
};

enum column_flag {
    COLUMN_LEFT = 1 << 0,    /* aligned left; the default is right */
    COLUMN_TREE = 1 << 1,    /* indented by depth, with a + or - on rows that have children */
    COLUMN_HEAT = 1 << 2,    /* percentages coloured as in perf: green from 0.5, red from 5 */
    COLUMN_BAR = 1 << 3,     /* percentages that a page may draw as a bar */
    COLUMN_JOINED = 1 << 4,  /* text: under the previous column's title, with no gap between */
    COLUMN_TIGHT = 1 << 5,   /* text: keeps its own title, but has no gap before it */
    COLUMN_CUT_END = 1 << 6, /* text: loses its end to max_width, as in perf, and not its middle */
    COLUMN_LINK = 1 << 7,    /* a page puts the row's link here, and not on its first text */
};

struct table_column {
    const char *title; /* NULL: people do not see it */
    const char *key;   /* NULL: programs do not see it */
    unsigned flags;
    unsigned only;
    /* The header's upper line: a dashed title over neighbours with equal `group`, or a word. */
    const char *group;
    const char *top;
    uint16_t min_width;
    uint16_t max_width; /* text cuts what is longer; 0: never */
    /*
     * JSON gathers neighbours with one `key`. Those with an `event` become a list, with an item
     * for each run of one `event_index`; those with a `member` become an object. Both together
     * give "cache": [{"L1": 0.4}, ...]. CSV names such a column "cache.L1", followed by " (EVENT)"
     * where the list has several items.
     */
    const char *event;
    size_t event_index;
    const char *member;
};

enum row_flag {
    /* Text, TUI and HTML start with its children hidden; JSON and CSV still have them. */
    ROW_FOLDED = 1 << 0,
    ROW_BANNER = 1 << 1, /* text: between dashed rules, with a blank line after its children */
    ROW_SPACED = 1 << 2, /* text: a blank line after its children */
};

struct table_row {
    struct value *cells; /* one for each column of its table */
    unsigned flags;
    unsigned only;
    enum tone tone;
    const char *anchor;           /* for links to it; unique in the document, or NULL */
    const char *link;             /* "#anchor" or a relative URL that it leads to, or NULL */
    const struct section *detail; /* what the TUI's `d` opens and a page unfolds, or NULL */
    struct table *children;       /* the first of them */
    struct table_row *next;
};

enum table_flag {
    /* A child whose columns lie under its parent's, by position among those that people see. It
     * has no header. Any other child is drawn below its row, indented, as a table of its own. */
    TABLE_ALIGNED = 1 << 0,
    TABLE_NO_HEADER = 1 << 1,
    TABLE_PERF_HEADER = 1 << 2, /* text: header lines start with #, and dots underline them */
    TABLE_STAGGERED = 1 << 3,   /* text: aligned descendants shift right whole, as in perf -H */
};

struct table {
    const char *key; /* of its rows in JSON; NULL: programs do not see it */
    unsigned flags;
    unsigned only;
    const struct table_column *columns; /* borrowed: static, or from document_alloc */
    size_t column_count;
    struct table_row *rows; /* the first of them */
    struct table_row *last_row;
    size_t row_count;
    struct table *next; /* its row's next child table */
};

bool table_column_shown_in(const struct table_column *column, enum format format);
bool table_shown_in(const struct table *table, enum format format);

/* Text shows so many of its rows, a page or the TUI so many, and programs get them all. */
void table_limit_rows(struct table *table, size_t in_text, size_t on_page);

/* Whether the row has a child row that the format shows. */
bool table_row_has_children(const struct table_row *row, enum format format);

#endif
