/* The functions around a code use, as lists in a document. */
#ifndef REPORTER_HUNT_CODE_USE_H
#define REPORTER_HUNT_CODE_USE_H

#include "reporter/hunt/fields.h"

/* A function's name, or "binary+0xADDRESS". */
const char *code_use_name(struct document *document, const struct profile *profile,
                          string_id function, string_id dso, uint64_t address);

/* The names of its callers, nearest first. */
struct value code_use_callers(struct document *document, const struct profile *profile,
                              const struct code_use *code);

struct chain_frame {
    const char *function;
    const char *source; /* or NULL */
};

/* Takes the next frame off a copy of a code use's `chain`. False at its end. */
bool code_use_next_frame(struct document *document, const char **chain, struct chain_frame *frame);

#endif
