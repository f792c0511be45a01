/*
 * Whole commands that lead on from a report. A reader at a terminal has just typed the sources, and
 * is told only the options to add; the reader of a page or a night's report has not.
 */
#ifndef REPORTER_MODEL_SUGGESTION_H
#define REPORTER_MODEL_SUGGESTION_H

#include "reporter/model/document.h"

/* "hitmap hunt SOURCES OPTIONS"; NULL if the document does not know its sources. */
const char *suggestion_command(struct document *document, const char *command, const char *options);

/* For use in a sentence: that command between backticks, or else the options alone. */
const char *suggestion_in_prose(struct document *document, const char *command,
                                const char *options);

/* A faint sentence on what is left out, then the command that shows it, or "See OPTIONS." */
void suggestion_add(struct document *document, struct section *parent, unsigned only,
                    const char *sentence, const char *command, const char *options);

/* A faint sentence that only a page shows, such as what a table's percentages are. */
void suggestion_add_legend(struct document *document, struct section *parent, const char *text);

#endif
