/*
 * Findings as sections of a document. The document borrows from the findings and their profile,
 * which must outlive it.
 */
#ifndef REPORTER_HUNT_VIEW_H
#define REPORTER_HUNT_VIEW_H

#include "common/profile/gaps.h"
#include "reporter/hunt/findings.h"
#include "reporter/model/document.h"

/* Where findings are described on other pages: the link is `before`, the id, then `after`. */
struct finding_links {
    const char *before; /* NULL: nowhere */
    const char *after;
};

const char *hunt_link_to(struct document *document, struct finding_links links, const char *id);

struct hunt_options {
    enum format format;   /* only what this one format shows is built */
    uint64_t top;         /* 0: programs and the TUI get every finding, readers a short list */
    double percent_limit; /* leaves out findings with a smaller share */
    unsigned verdicts;    /* a bit for each verdict to show; 0: all */
    bool all;             /* lists the minor findings to readers too */
    const struct row_set *pinned; /* borrowed keys of findings that no limit leaves out; or NULL */
    size_t limit_bytes;           /* of the rows in JSON, sharing first; 0: no limit */
    struct finding_links links;   /* if set, the list is not followed by the findings one by one */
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
 * rows have a `detail`. Returns how many it does not list, other than the suppressed.
 */
size_t hunt_add_findings(struct document *document, struct section *parent,
                         const struct findings *findings, const struct hunt_options *options);

/* One finding in full, even if it is suppressed; with `all`, every one of its hosts. */
void hunt_add_explanation(struct document *document, struct section *parent,
                          const struct findings *findings, const struct finding *finding,
                          const struct hunt_options *options);

/* The minor findings of a large fleet that were read without their names. */
size_t hunt_count_added_up(const struct findings *findings);

/* One sentence on what was found. With no usable samples it says that, never "no contention". */
const char *hunt_headline(struct document *document, const struct findings *findings);

/*
 * Adds to a set of keys those of the findings to which hunt_add_findings gives a section, whose
 * anchor is the id. False when memory runs out.
 */
MUST_CHECK bool hunt_list_explained(const struct findings *findings,
                                    const struct hunt_options *options, struct row_set *keys);

/* The same for all that it lists. */
MUST_CHECK bool hunt_list_listed(const struct findings *findings,
                                 const struct hunt_options *options, struct row_set *keys);

#endif
