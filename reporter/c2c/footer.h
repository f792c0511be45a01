/* What a c2c report leaves out or cannot know, so that a short one is not taken for a clean one. */
#ifndef REPORTER_C2C_FOOTER_H
#define REPORTER_C2C_FOOTER_H

#include "reporter/c2c/ranking.h"
#include "reporter/model/document.h"

/* `listed` is how many of the ranking's lines the report rests on. */
void add_footer(struct document *document, struct section *parent, const struct ranking *ranking,
                size_t listed);

#endif
