/*
 * Turns proposals into edits of the user's own declarations.
 *
 * A declaration is edited only where the source agrees with the debug information, field by field.
 * Anything else gets a reason, and no edit. No file is ever changed.
 */
#ifndef REPORTER_FIX_PATCH_PATCH_H
#define REPORTER_FIX_PATCH_PATCH_H

#include "reporter/fix/patch/diff.h"
#include "reporter/fix/proposal.h"
#include "reporter/model/document.h"

struct patched_range {
    const struct source_file *file;
    size_t start;
    size_t end;
};

/* All the edits so far. Starts zeroed but for the first two, which are borrowed. */
struct patch {
    struct document *document; /* owns all text, and fails when memory runs out */
    struct source_tree *tree;  /* NULL if no source folder was given */
    diff_edits edits;
    ARRAY_OF(struct patched_range) types; /* the declarations that they are in */
};

void patch_release(struct patch *patch);

/* Text belongs to the document. Just one of the first two is NULL. */
struct patch_result {
    const char *diff; /* of this proposal alone */
    const char *reason;
    string_list warnings; /* the caller frees the items */
};

/*
 * Where the source does not let the fields move, this makes the proposal's padded layout its chosen
 * one. `program` helps to choose among declarations that are alike.
 */
struct patch_result patch_add(struct patch *patch, struct proposal *proposal, const char *program);

#endif
