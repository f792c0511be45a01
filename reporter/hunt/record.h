/* Findings for programs: the rows of JSON and CSV. docs/hunt.md lists the keys. */
#ifndef REPORTER_HUNT_RECORD_H
#define REPORTER_HUNT_RECORD_H

#include "reporter/hunt/findings.h"
#include "reporter/model/document.h"

struct table *record_add_table(struct document *document, struct section *parent);

enum record_depth {
    RECORD_FLAT,  /* what CSV can hold */
    RECORD_BRIEF, /* no prose, hosts or lines, and of each field just its name and its functions */
    RECORD_FULL,
};

void record_add(struct document *document, struct table *table, const struct findings *findings,
                const struct finding *finding, enum record_depth depth);

#endif
