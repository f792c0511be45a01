/* The index of a folder of nights, made from their summaries. */
#ifndef REPORTER_NIGHTLY_INDEX_H
#define REPORTER_NIGHTLY_INDEX_H

#include "reporter/model/document.h"
#include "reporter/nightly/archive.h"

/*
 * A night's page cannot know which nights will be written or pruned after it. So it links to the
 * index with one of these and its own day as the anchor, and the index forwards the reader.
 */
#define INDEX_BEFORE_ANCHOR "before-"
#define INDEX_AFTER_ANCHOR "after-"

/* Fills a whole document with a card for each night of the archive, newest first. `service` is
 * whose nights they are, or NULL. */
void nightly_add_index(struct document *document, struct archive *archive, const char *service);

#endif
