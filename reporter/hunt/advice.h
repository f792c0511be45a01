/*
 * What to change, for a finding's verdict and layout. It never promises a speed-up. For false
 * sharing it is the short form of what `hitmap fix` proposes.
 */
#ifndef REPORTER_HUNT_ADVICE_H
#define REPORTER_HUNT_ADVICE_H

#include "common/language/language.h"
#include "reporter/hunt/fields.h"

enum {
    ADVICE_LIMIT = 8,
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

/* That of its types, or else of its code. */
const struct language *advice_language(const struct findings *findings,
                                       const struct finding *finding);

struct advice advice_make(struct document *document, const struct findings *findings,
                          const struct finding *finding);

#endif
