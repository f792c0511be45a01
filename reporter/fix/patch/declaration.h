/* Private to this folder: a type's declaration in the source, and what each syntax knows of it. */
#ifndef REPORTER_FIX_PATCH_DECLARATION_H
#define REPORTER_FIX_PATCH_DECLARATION_H

#include "reporter/fix/patch/patch.h"

/* All are indexes of tokens. A statement may declare several fields. */
struct declared_field {
    bool is_found;
    size_t first; /* of its statement, attributes and all */
    size_t last;  /* the same, with what ends it */
    size_t comma; /* that parts it from the field before in its statement; else 0 */
    size_t type;  /* the part of the statement that its fields have in common */
    size_t type_end;
};

struct declaration {
    struct patch *patch;
    const struct shape *shape;
    const char *name; /* as the source spells it: not qualified, and with no arguments */
    struct source_file *file;
    const struct tokens *tokens;
    size_t open; /* its braces; for a variable, the start of its statement and its name */
    size_t close;
    struct declared_field *fields;
    bool has_fixed_order; /* directives or labels among the fields tie them to their places */
    const char *refusal;  /* why it is not to be edited, though it is the one; or NULL */
    string_list *warnings;
};

struct declaration_syntax {
    /* Whether this type starts at the opening brace. Fills in the rest. */
    bool (*matches)(struct declaration *declaration);
    /* What to put into a slot's gap, as one statement. */
    const char *(*gap)(const struct declaration *declaration, const struct layout *layout,
                       size_t slot);
    /* What the edit takes besides its gaps. It may still refuse. */
    void (*complete)(struct declaration *declaration, const struct layout *layout);
    const char *comment[2]; /* what opens one, and what closes it */
    const char *ending;     /* what a gap needs after it, if more follows on its line */
    const char *separator;  /* that the last field may lack; or NULL */
    bool has_type_first;
};

extern const struct declaration_syntax declaration_syntax_c;
extern const struct declaration_syntax declaration_syntax_go;
extern const struct declaration_syntax declaration_syntax_rust;

/* c_syntax.c: whether the name at `close` is that of the variable's definition. Sets `open`. */
bool declaration_matches_c_variable(struct declaration *declaration);

/* search.c: finds the one declaration of `shape`. Returns why not, or NULL. */
const char *declaration_find(struct declaration *declaration,
                             const struct declaration_syntax *syntax, const char *program);

/* search.c: the next file in its language and source folder that has its name in it; or NULL. */
struct source_file *declaration_next_user(const struct declaration *declaration, size_t *position);

/* edits.c */

/* Whether the source lets the fields take that order. */
bool declaration_can_reorder(const struct declaration *declaration, const struct layout *layout);

/* Adds the edits for the layout's gaps and order, or sets `refusal`. */
void declaration_edit(struct declaration *declaration, const struct declaration_syntax *syntax,
                      const struct layout *layout);

void declaration_insert(const struct declaration *declaration, const struct source_file *file,
                        size_t offset, const char *text);

/* Puts statements before a token: on lines of their own if it starts one. "\n" parts them. */
void declaration_insert_lines(const struct declaration *declaration, const struct source_file *file,
                              size_t token, const char *text);

/* What ends a line in the file, and the white space that a token's line starts with. */
const char *declaration_newline(const struct source_file *file);
const char *declaration_indent(const struct declaration *declaration,
                               const struct source_file *file, size_t token);

void declaration_warn(const struct declaration *declaration, const char *warning);

#endif
