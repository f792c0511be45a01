/* Edits of source files, as a unified diff. */
#ifndef REPORTER_FIX_PATCH_DIFF_H
#define REPORTER_FIX_PATCH_DIFF_H

#include "reporter/fix/patch/source_tree.h"

/* Replaces bytes [start, end) of a file that has been read. Both pointers are borrowed. */
struct diff_edit {
    const struct source_file *file;
    size_t start;
    size_t end;
    const char *text;
    size_t order; /* among those at one place */
};

typedef ARRAY_OF(struct diff_edit) diff_edits;

/* For `patch -p1` in the files' folder. Sorts the edits, which must not overlap. */
void diff_append(struct buffer *out, struct diff_edit *edits, size_t count);

#endif
