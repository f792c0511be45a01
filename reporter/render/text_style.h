/* Measuring and colouring text for a terminal. All text here is already printable UTF-8. */
#ifndef REPORTER_RENDER_TEXT_STYLE_H
#define REPORTER_RENDER_TEXT_STYLE_H

#include "reporter/model/table.h"

/* How many terminal columns the first `size` bytes take. */
size_t text_style_width(const char *text, size_t size);

/* How many of the first `size` bytes fit in `width` columns. Never splits a character. */
size_t text_style_fit(const char *text, size_t size, size_t width);

/* Cuts the middle out of printable text that is wider than `width`, and puts "..." there. */
void text_style_shorten(struct buffer *text, size_t width);

/* Appends untrusted text, made printable and cut to `limit` columns. Returns its width. */
size_t text_style_append_cut(struct buffer *out, const char *text, size_t limit);

/* Drops trailing spaces and appends a newline. */
void text_style_end_line(struct buffer *out);

/* ANSI escapes; nothing for TONE_PLAIN. */
void text_style_tone_begin(struct buffer *out, enum tone tone);
void text_style_tone_end(struct buffer *out, enum tone tone);

#endif
