/*
 * What every view makes and every renderer reads: a tree of sections.
 *
 * The document owns everything that these functions return. Strings and column arrays passed in are
 * borrowed and must outlive it: literals, a profile's strings, or copies from document_printf.
 * Running out of memory is sticky: a function then returns NULL (or an empty string or value),
 * every function accepts NULL for a section, table or row, and document_check reports it once.
 * Test a result for NULL only to set one of its fields.
 *
 * In JSON a section with a `key` is a member of the object around it. A group or block of facts
 * with none puts its members into that object directly; any other section with none is left out.
 * CSV holds the tables that it is shown: see render/render.h.
 */
#ifndef REPORTER_MODEL_DOCUMENT_H
#define REPORTER_MODEL_DOCUMENT_H

#include "common/util/arena.h"
#include "reporter/model/page_parts.h"
#include "reporter/model/picture.h"
#include "reporter/model/table.h"

/* The "schema" key of every JSON document. */
enum {
    JSON_SCHEMA = 1
};

enum section_kind {
    SECTION_GROUP,     /* holds sections; an object in JSON */
    SECTION_LIST,      /* holds sections; an array in JSON, with an item for each */
    SECTION_FACTS,     /* labelled values; an object in JSON */
    SECTION_PARAGRAPH, /* prose, which text wraps; a string in JSON */
    SECTION_VERBATIM,  /* lines to show as they are, in a fixed-width font; a list in JSON */
    SECTION_TABLE,     /* an array of objects in JSON */
    SECTION_PICTURE,
    SECTION_HISTOGRAM,
    SECTION_CHART, /* only a page has this and the next two */
    SECTION_NAME_SET,
    SECTION_FORM,
};

/* How text shows a section. Other formats ignore these. */
enum section_flag {
    SECTION_BANNER = 1 << 0,   /* the title between rules of =; facts laid out as in perf c2c */
    SECTION_COMMENT = 1 << 1,  /* each line starts with "# " and is not wrapped */
    SECTION_COMPACT = 1 << 2,  /* no blank line before it */
    SECTION_INDENTED = 1 << 3, /* what is under its title moves right by two */
    SECTION_BULLET = 1 << 4,   /* a paragraph that is an item of a list; a page heeds this too */
    SECTION_COMMAND = 1 << 5,  /* verbatim lines to be typed, which a page wraps */
};

struct fact {
    const char *label; /* NULL: people do not see it. Empty: it continues the one before. */
    const char *key;   /* NULL: programs do not see it */
    struct value value;
    struct fact *next;
};

/* The parts of a section that its maker chooses. */
struct section_style {
    const char *title; /* or NULL */
    const char *key;   /* or NULL */
    unsigned flags;
    unsigned only;
    enum tone tone;     /* of its title, or of a paragraph that has none */
    const char *anchor; /* for links to it; unique in the document, or NULL */
    const char *link;   /* where a page leads from its title, or NULL */
};

struct section {
    enum section_kind kind;
    struct section_style style;
    struct section *children; /* the first, in a group or a list */
    struct section *last_child;
    struct fact *facts; /* the first; a verbatim section has a line in each */
    struct fact *last_fact;
    const char *text;
    struct table *table;
    const struct line_picture *picture;
    const struct histogram *histogram;
    const struct bar_chart *chart;
    const struct name_set *name_set;
    const struct page_form *form;
    struct section *next;
};

/* The arguments that made a report, as a shell needs them typed; NULL if unknown. See suggestion.h.
 */
struct document_origin {
    const char *sources;
    const char *compared;        /* both sides, as `diff` takes them */
    const char *finding_options; /* those that hunt, diff and fix share */
};

/* Starts zeroed. */
struct document {
    const char *title;   /* for a page or a window; text does not print it */
    struct section root; /* a group */
    struct document_origin origin;
    struct page_setting page;
    struct arena memory;
    bool failed;
};

MUST_CHECK bool document_check(const struct document *document, struct error *error);
void document_release(struct document *document);
#define AUTO_DOCUMENT CLEANUP(document_release)

/* Memory and values */

void *document_alloc(struct document *document, size_t count, size_t item_size); /* zeroed */
const char *document_printf(struct document *document, const char *format, ...) PRINTF_LIKE(2);

const char *document_vprintf(struct document *document, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));
#define DOCUMENT_TEXT(document, ...) value_text(document_printf(document, __VA_ARGS__))

/* Copies the buffer's text, and takes on its failure. */
const char *document_copy(struct document *document, const struct buffer *text);

/* These copy the array, but not the strings in it. */
struct value document_list(struct document *document, const struct value *items, size_t count);
struct value document_text_list(struct document *document, const char *const *texts, size_t count);
struct value document_object(struct document *document, const struct member *members, size_t count);

#define OBJECT_OF(document, members) document_object(document, members, LENGTH_OF(members))

/* Adds an item to a list that began as value_empty_list. */
void document_append(struct document *document, struct value *list, struct value item);

/* In UTC; 0 is unknown. */
struct value document_time(struct document *document, uint64_t time_ns);

/* `value` for programs, `text` for people. */
struct value document_shown(struct document *document, struct value value, const char *text);

/* The value, which on a page leads to `link` unless that is NULL. */
struct value document_link(struct document *document, struct value value, const char *link);

/* Sections. Each is appended to `parent`, a group or a list, such as &document->root. */

#define STYLE(...) ((struct section_style){__VA_ARGS__})
#define NO_STYLE STYLE(.title = NULL)

struct section *document_add_group(struct document *document, struct section *parent,
                                   struct section_style style);
struct section *document_add_list(struct document *document, struct section *parent,
                                  struct section_style style);
struct section *document_add_facts(struct document *document, struct section *parent,
                                   struct section_style style);
struct section *document_add_verbatim(struct document *document, struct section *parent,
                                      struct section_style style);
struct section *document_add_paragraph(struct document *document, struct section *parent,
                                       struct section_style style, const char *format, ...)
    PRINTF_LIKE(4);

/* These two borrow their data: get it from document_alloc. */
struct section *document_add_picture(struct document *document, struct section *parent,
                                     struct section_style style,
                                     const struct line_picture *picture);
struct section *document_add_histogram(struct document *document, struct section *parent,
                                       struct section_style style,
                                       const struct histogram *histogram);

/* These three copy the struct, but not what it points to. */
void document_add_chart(struct document *document, struct section *parent, struct bar_chart chart);
void document_add_name_set(struct document *document, struct section *parent, struct name_set set);
void document_add_form(struct document *document, struct section *parent, struct page_form form);

/* A group that is in no parent, for a row's `detail`. */
struct section *document_detached_group(struct document *document, struct section_style style);

void document_add_fact(struct document *document, struct section *facts, const char *label,
                       const char *key, struct value value);

/* A fact that only programs see. */
void document_add_key(struct document *document, struct section *facts, const char *key,
                      struct value value);
void document_add_line(struct document *document, struct section *verbatim, const char *format, ...)
    PRINTF_LIKE(3);

/* Tables */

struct table_shape {
    const struct table_column *columns;
    size_t column_count;
    unsigned flags;
};

#define SHAPE(column_array, table_flags) \
    ((struct table_shape){column_array, LENGTH_OF(column_array), table_flags})

/* The table takes its `key` and `only` from the style. */
struct table *document_add_table(struct document *document, struct section *parent,
                                 struct section_style style, struct table_shape shape);

struct table *document_add_child_table(struct document *document, struct table_row *row,
                                       const char *key, unsigned only, struct table_shape shape);

/* Copies a cell for each column. With NULL they start absent, for the caller to fill. */
struct table_row *document_add_row(struct document *document, struct table *table,
                                   const struct value *cells);
struct table_row *document_add_toned_row(struct document *document, struct table *table,
                                         enum tone tone, const struct value *cells);

#endif
