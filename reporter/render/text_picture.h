/* The cache-line picture and the histogram, in ASCII. Each appends whole lines. */
#ifndef REPORTER_RENDER_TEXT_PICTURE_H
#define REPORTER_RENDER_TEXT_PICTURE_H

#include "reporter/model/picture.h"

void text_picture_append(const struct line_picture *picture, bool colour, size_t indent,
                         struct buffer *out);

void text_picture_append_histogram(const struct histogram *histogram, size_t indent,
                                   struct buffer *out);

#endif
