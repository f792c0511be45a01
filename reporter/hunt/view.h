/*
 * Findings as sections of a document. The document borrows from the findings and their profile,
 * which must outlive it.
 */
#ifndef REPORTER_HUNT_VIEW_H
#define REPORTER_HUNT_VIEW_H

#include "common/profile/gaps.h"
#include "reporter/hunt/findings.h"
#include "reporter/model/document.h"

struct hunt_options {
    enum format format;   /* only what this one format shows is built */
    uint64_t top;         /* 0: programs and the TUI get every finding, readers a short list */
    double percent_limit; /* leaves out findings with a smaller share */
    unsigned verdicts;    /* a bit for each verdict to show; 0: all */
    bool all;             /* lists the minor findings to readers too */
};

/* A main part of a report: text indents what goes into the result, and a page lists its anchor. */
struct section *hunt_add_part(struct document *document, struct section *parent,
                              struct section_style style);

/*
 * What was recorded and what was not seen; it includes coverage_add_warnings. `gaps` may be NULL.
 */
void hunt_add_coverage(struct document *document, struct section *parent,
                       const struct findings *findings, const struct gaps *gaps);

/*
 * The ranked list, and the leading findings one by one. For the TUI it is a single table whose
 * rows have a `detail`.
 */
void hunt_add_findings(struct document *document, struct section *parent,
                       const struct findings *findings, const struct hunt_options *options);

/* One finding in full, even if it is suppressed. */
void hunt_add_explanation(struct document *document, struct section *parent,
                          const struct findings *findings, const struct finding *finding,
                          enum format format);

/* One sentence on what was found. With no usable samples it says that, never "no contention". */
const char *hunt_headline(struct document *document, const struct findings *findings);

/*
 * Adds to a set of keys those of the findings to which hunt_add_findings gives a section, whose
 * anchor is the id. False when memory runs out.
 */
MUST_CHECK bool hunt_list_explained(const struct findings *findings,
                                    const struct hunt_options *options, struct row_set *keys);

#endif
