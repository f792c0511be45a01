/* Findings for programs: the rows of JSON and CSV. docs/hunt.md lists the keys. */
#ifndef REPORTER_HUNT_FINDING_ROW_H
#define REPORTER_HUNT_FINDING_ROW_H

#include "reporter/hunt/findings.h"
#include "reporter/model/document.h"

struct table *finding_row_add_table(struct document *document, struct section *parent);

enum finding_row_depth {
    FINDING_ROW_FLAT,  /* what CSV can hold */
    FINDING_ROW_BRIEF, /* no prose, hosts or lines, and of each field just its name and its
                          functions */
    FINDING_ROW_FULL,
};

void finding_row_add(struct document *document, struct table *table,
                     const struct findings *findings, const struct finding *finding,
                     enum finding_row_depth depth);

#endif
