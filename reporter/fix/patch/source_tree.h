/*
 * The files under the source folders.
 *
 * They are found by walking the folders, with no link followed. A name from a profile is only ever
 * compared with theirs, and never opened, so it cannot lead anywhere else.
 */
#ifndef REPORTER_FIX_PATCH_SOURCE_TREE_H
#define REPORTER_FIX_PATCH_SOURCE_TREE_H

#include "common/util/arena.h"
#include "common/util/buffer.h"
#include "reporter/fix/patch/tokens.h"

struct source_file {
    const char *path;
    const char *name; /* the part of the path below its folder */
    size_t folder;    /* its index among those given */
    bool was_read;
    const char *problem; /* why it has no text; NULL if it has, or was not read */
    struct buffer text;
    struct tokens tokens;
};

/* Starts zeroed, and owns everything in it. */
struct source_tree {
    ARRAY_OF(struct source_file) files; /* by folder and name; hidden folders are left out */
    struct arena arena;
};

MUST_CHECK bool source_tree_open(const string_list *folders, struct source_tree *tree,
                                 struct error *error);
void source_tree_release(struct source_tree *tree);

/*
 * Gives the file its tokens if it has `word` anywhere in it, and says whether it has. One that
 * cannot be read gets a `problem`. Fails only when memory runs out.
 */
MUST_CHECK bool source_tree_read(struct source_tree *tree, struct source_file *file,
                                 enum language_syntax syntax, const char *word, bool *has_word);

#endif
