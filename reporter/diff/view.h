/* Changes as sections of a document, which borrows from them and their findings. */
#ifndef REPORTER_DIFF_VIEW_H
#define REPORTER_DIFF_VIEW_H

#include "common/profile/gaps.h"
#include "reporter/diff/changes.h"
#include "reporter/hunt/view.h"

struct diff_view_options {
    enum format format;   /* only what this one format shows is built */
    const char *title;    /* NULL: "Changes" */
    uint64_t top;         /* 0: programs get every change, readers a short list */
    double percent_limit; /* leaves out findings with a smaller share on both sides */
    bool all;             /* lists the minor and unchanged findings to readers too */
    bool changed_only;    /* readers do not see even the major unchanged ones */
    /* Borrowed: the keys of the findings that have a section to link to. NULL: new and worse
     * findings get one here. */
    const struct row_set *explained;
    /* The pages that describe each side's findings. A change leads to the newer that has it. */
    struct finding_links links[SIDE_COUNT];
    const struct row_set
        *explained_before; /* borrowed: those that the old side's page has; NULL: all */
};

/*
 * Opens a report: the new side's JSON envelope, what each side recorded, and their notes and gaps.
 */
void diff_add_coverage(struct document *document, const struct changes *changes,
                       const struct gaps *gaps);

/* Returns the part that people see, for the caller to add to; NULL in a format for programs. */
struct section *diff_add_changes(struct document *document, struct section *parent,
                                 const struct changes *changes,
                                 const struct diff_view_options *options);

/* Adds the keys of the new and worse findings that readers are shown. False when memory runs out.
 */
MUST_CHECK bool diff_list_regressions(const struct changes *changes, struct row_set *keys);

/* "1 new, 2 gone." or "No change." */
const char *diff_headline(struct document *document, const struct changes *changes);

/* "+140%", "-100%", "x12"; "" if there is no ratio to give. */
const char *diff_ratio_words(struct document *document, const struct change *change);

#endif
