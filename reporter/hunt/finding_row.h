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
    FINDING_ROW_EVERY_HOST,
};

struct finding_row_shape {
    enum finding_row_depth depth;
    bool is_bounded; /* keeps only the busiest of very many fields, or of very much code */
};

void finding_row_add(struct document *document, struct table *table,
                     const struct findings *findings, const struct finding *finding,
                     struct finding_row_shape shape);

/* About how large the row is in JSON. False when memory runs out. */
MUST_CHECK bool finding_row_measure(const struct findings *findings, const struct finding *finding,
                                    struct finding_row_shape shape, size_t *bytes);

/* Costs per second as an object, by the names of the samplers for which they are not NaN. */
struct value finding_row_rates(struct document *document, const double rates[SAMPLER_COUNT]);

#endif
