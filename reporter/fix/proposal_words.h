/* A proposal in words, in the terms of its language. Text belongs to the document. */
#ifndef REPORTER_FIX_PROPOSAL_WORDS_H
#define REPORTER_FIX_PROPOSAL_WORDS_H

#include "reporter/fix/proposal.h"
#include "reporter/model/document.h"

/* What it is about: "struct session", "hits and misses". */
const char *proposal_words_subject(struct document *document, const struct proposal *proposal);

/* What collides, and the edit. `fallback` is the language to speak if the proposal has none. */
const char *proposal_words_edit(struct document *document, const struct proposal *proposal,
                                const struct language *fallback);

/* What the replay shows, and the bytes that it costs. NULL if nothing is offered. */
const char *proposal_words_effect(struct document *document, const struct proposal *proposal);

/* The edits that need no layout. */
const char *proposal_words_elements(struct document *document, const struct language *language,
                                    uint64_t line_bytes, const char *array);
const char *proposal_words_variables(struct document *document, const struct language *language,
                                     uint64_t line_bytes, const char *variables);

/* One of a language's phrases, filled in. */
const char *proposal_words_phrase(struct document *document, const char *phrase,
                                  uint64_t line_bytes, const char *names);

#endif
