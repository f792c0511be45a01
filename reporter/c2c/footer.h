/* What a c2c report leaves out or cannot know, so that a short one is not taken for a clean one. */
#ifndef REPORTER_C2C_FOOTER_H
#define REPORTER_C2C_FOOTER_H

#include "reporter/c2c/ranking.h"
#include "reporter/coverage/coverage.h"
#include "reporter/model/document.h"

enum {
    MOST_FOOTER_NOTES = 14 /* more than there are kinds of them */
};

/* Starts zeroed but for the coverage and the document, which owns the notes. */
struct footer {
    struct document *document;
    const struct coverage *coverage;
    const char *notes[MOST_FOOTER_NOTES];
    size_t count;
};

void footer_note(struct footer *footer, const char *format, ...) PRINTF_LIKE(2);

/* Adds the notes so far, and those on the ranking, of whose lines the report used `listed`. */
void footer_add(struct footer *footer, struct section *parent, const struct ranking *ranking,
                size_t listed);

#endif
