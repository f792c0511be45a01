/* A night as a report: the changes first, then coverage, trends and findings. */
#ifndef REPORTER_NIGHTLY_VIEW_H
#define REPORTER_NIGHTLY_VIEW_H

#include "reporter/model/document.h"
#include "reporter/nightly/night.h"

/* Fills a whole document, which borrows from the night, for one format. */
void nightly_add_view(struct document *document, const struct night *night, enum format format);

#endif
