/*
 * `hitmap fix` as sections of a document, which borrows from the findings and their profile; and as
 * one patch.
 */
#ifndef REPORTER_FIX_VIEW_H
#define REPORTER_FIX_VIEW_H

#include "reporter/fix/patch/source_tree.h"
#include "reporter/hunt/findings.h"
#include "reporter/model/document.h"

struct fix_options {
    string_list wanted; /* as for findings_choose; none: false and mixed sharing that matters */
    bool all;           /* that too which costs little, or is suppressed */
    bool may_reorder;
    struct source_tree *tree; /* borrowed; NULL: no patch is made */
};

/* Starts zeroed. */
struct fix_patch {
    struct buffer diff;
    string_list notes; /* reasons, edits in words and warnings; the text is the document's */
};

void fix_patch_release(struct fix_patch *patch);

/* Fails if a wanted finding is not there, or memory runs out. */
MUST_CHECK bool fix_add_fixes(struct document *document, const struct findings *findings,
                              const struct fix_options *options, struct fix_patch *patch,
                              struct error *error);

#endif
