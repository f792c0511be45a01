/* One finding, told to a person: cost, spread, evidence, picture and advice. */
#ifndef REPORTER_HUNT_DETAIL_H
#define REPORTER_HUNT_DETAIL_H

#include "reporter/hunt/findings.h"
#include "reporter/model/document.h"

enum detail_depth {
    DETAIL_BRIEF,              /* about a screenful */
    DETAIL_PAGE,               /* adds the hosts and latencies, and more lines and code */
    DETAIL_WITHOUT_BREAKDOWNS, /* a few lines with all their code, for a page that adds its own */
    DETAIL_FULL,
    DETAIL_EVERY_HOST, /* as DETAIL_FULL, with no limit on the hosts */
};

void detail_add(struct document *document, struct section *group, const struct findings *findings,
                const struct finding *finding, enum detail_depth depth);

#endif
