/* A layout as a table, as a drawing, and for programs. */
#ifndef REPORTER_FIX_LAYOUT_VIEW_H
#define REPORTER_FIX_LAYOUT_VIEW_H

#include "reporter/fix/layout.h"
#include "reporter/model/document.h"

/* For people, cache line by cache line, as if the object started one. */
void layout_view_add(struct document *document, struct section *parent, const char *title,
                     const struct layout *layout);

/* A list of its fields, by offset. */
struct value layout_view_fields(struct document *document, const struct layout *layout);

#endif
