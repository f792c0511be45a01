/*
 * A document as one self-contained page. It is complete without its script, which only adds
 * sorting, folding and search; html_page.css and html_page.js are embedded by the build.
 */
#ifndef REPORTER_RENDER_HTML_H
#define REPORTER_RENDER_HTML_H

#include "reporter/model/document.h"

/* Appends to `out`; check that with buffer_check. */
void render_html(const struct document *document, struct buffer *out);

#endif
