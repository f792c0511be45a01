/*
 * What the parts of the HTML renderer share. Markup is only ever a literal: whatever comes from the
 * document goes through html_text or html_value, and is then safe in text and quoted attributes.
 */
#ifndef REPORTER_RENDER_HTML_WRITER_H
#define REPORTER_RENDER_HTML_WRITER_H

#include "common/util/row_set.h"
#include "reporter/model/document.h"

enum {
    CHAPTER_HEADING = 2 /* the level below the page's title */
};

/* Running out of memory is reported through `out`. */
struct html_writer {
    struct buffer *out;              /* borrowed */
    const struct page_setting *page; /* borrowed */
    struct buffer scratch;
    struct row_set anchors; /* hashes of those on the page */
    unsigned heading_level; /* of the next title */
    unsigned choice_lists;  /* so far */
    bool has_name_sets;
};

void html_writer_start(struct html_writer *writer, const struct document *document,
                       struct buffer *out);
void html_writer_release(struct html_writer *writer);

static inline void html_writer_markup(struct html_writer *writer, const char *literal)
{
    buffer_append_text(writer->out, literal);
}

void html_writer_text(struct html_writer *writer, const char *text);
void html_writer_value(struct html_writer *writer, struct value value);

/* As html_writer_value, with its links: so not inside an attribute or another link. */
void html_writer_linked_value(struct html_writer *writer, struct value value);

/* As html_text, with what stands between a pair of backticks set as code. */
void html_writer_prose(struct html_writer *writer, const char *text);

/* ` name="text"`, or nothing if the text is NULL. */
void html_writer_attribute(struct html_writer *writer, const char *name, const char *text);

/* Whether the link is to an anchor on this page or to a relative URL, and so is safe to offer. */
bool html_writer_can_link(const struct html_writer *writer, const char *link);

/* A class name with a space before it, or "". */
const char *html_writer_tone_class(enum tone tone);

/* In html.c; a row's detail needs it. */
void render_html_section(struct html_writer *writer, const struct section *section);

/* In html_table.c */
void render_html_table(struct html_writer *writer, const struct table *table);

/* In html_figures.c */
void render_html_picture(struct html_writer *writer, const struct line_picture *picture);
void render_html_histogram(struct html_writer *writer, const struct histogram *histogram);

/* In html_page_parts.c */
void render_html_chart(struct html_writer *writer, const struct bar_chart *chart);
void render_html_name_set(struct html_writer *writer, const struct name_set *set);
void render_html_form(struct html_writer *writer, const struct page_form *form);
void render_html_site(struct html_writer *writer);
void render_html_script_data(struct html_writer *writer); /* after all the sections */

#endif
