/* From a document to bytes. A renderer knows the model and nothing about any view. */
#ifndef REPORTER_RENDER_RENDER_H
#define REPORTER_RENDER_RENDER_H

#include "reporter/model/document.h"

struct text_options {
    bool colour;  /* ANSI escapes */
    size_t width; /* at which prose wraps; 0: the default, 100 */
};

/* Checks the document, appends it in one format, which is not the TUI's, and checks the result. */
MUST_CHECK bool render_document(const struct document *document, enum format format,
                                struct text_options options, struct buffer *out,
                                struct error *error);

/* Each of these appends to `out`; check that with buffer_check. */

void render_text(const struct document *document, struct text_options options, struct buffer *out);

/* One section and all below it, as `format` would select them: FORMAT_TEXT or FORMAT_TUI. */
void render_text_section(const struct section *section, enum format format,
                         struct text_options options, struct buffer *out);

void render_json(const struct document *document, struct buffer *out);

/*
 * One header line, then a record for each row of each table that has a key and is shown in CSV.
 * The columns are those of all such tables, matched by name. A row with children is repeated before
 * each of them, whose columns are named "CHILDKEY.KEY". Children that share their parent's columns
 * or are in a TABLE_STAGGERED table are records of their own, told apart by a "depth" column. Facts
 * whose section names FORMAT_CSV in its `only` are repeated on the records of later tables in the
 * same group. A document with no such table gives its facts, as "section,key,value".
 */
void render_csv(const struct document *document, struct buffer *out);

#endif
