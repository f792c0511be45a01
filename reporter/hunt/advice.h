/* What to change, for a finding's verdict and layout. It never promises a speed-up. */
#ifndef REPORTER_HUNT_ADVICE_H
#define REPORTER_HUNT_ADVICE_H

#include "reporter/hunt/fields.h"

enum {
    ADVICE_LIMIT = 6,
    TYPICAL_LINE_LIMIT = 2,
};

struct advice {
    const char *steps[ADVICE_LIMIT]; /* the document owns them */
    size_t count;
};

/*
 * Picks the lines that best show the verdict, and returns how many: the costliest that has it, or
 * for a mixed finding with no mixed line, one of each kind of sharing.
 */
size_t advice_choose_lines(const struct findings *findings, const struct finding *finding,
                           const struct finding_line *lines[TYPICAL_LINE_LIMIT]);

struct advice advice_make(struct document *document, const struct findings *findings,
                          const struct finding *finding);

#endif
