/*
 * Source text as tokens: enough to find a declaration and its parts, and no parser.
 *
 * Comments are no tokens; each token knows which ones belong to it. Nothing is expanded, so
 * brackets need not match, and every search stops at the end of the text.
 */
#ifndef REPORTER_FIX_PATCH_TOKENS_H
#define REPORTER_FIX_PATCH_TOKENS_H

#include "common/language/language.h"
#include "common/util/array.h"

enum token_kind {
    TOKEN_END,
    TOKEN_WORD,
    TOKEN_LITERAL,
    TOKEN_MARK,      /* one character of punctuation */
    TOKEN_DIRECTIVE, /* of the C preprocessor, whole */
};

/* Places are offsets in the text. */
struct token {
    enum token_kind kind;
    size_t start;
    size_t end;
    size_t line;
    size_t lead;  /* the start of the comments right above it; else `start` */
    size_t trail; /* the end of the comments after it on its line; else `end` */
};

/* Starts zeroed; free(list.items) releases it. */
struct tokens {
    const char *text; /* borrowed */
    ARRAY_OF(struct token) list;
};

/* False when memory runs out. */
MUST_CHECK bool tokens_read(const char *text, enum language_syntax syntax, struct tokens *tokens);

/* Any index will do: outside the list it gives a TOKEN_END, at offset 0. */
const struct token *tokens_at(const struct tokens *tokens, size_t index);

bool tokens_is(const struct tokens *tokens, size_t index, const char *text);

/* Whether it is one of the words or marks in `choices`, which spaces separate. */
bool tokens_is_any(const struct tokens *tokens, size_t index, const char *choices);

/* Whether any of [first, end) is. */
bool tokens_have_any(const struct tokens *tokens, size_t first, size_t end, const char *choices);

/* The next index; from an opening bracket, the one after its group. */
size_t tokens_skip(const struct tokens *tokens, size_t index);

/* The same, where < and > are brackets too. */
size_t tokens_skip_generic(const struct tokens *tokens, size_t index);

/* From a closing bracket to the opening one; SIZE_MAX if there is none. */
size_t tokens_opening(const struct tokens *tokens, size_t index);

#endif
