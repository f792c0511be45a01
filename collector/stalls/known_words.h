/*
 * Words of memory in a sample's copy of the stack, or that its thread's recent samples showed,
 * always with the same value. A load that overwrites its address register, as in p = p->next, can
 * be traced back through these.
 */
#ifndef COLLECTOR_STALLS_KNOWN_WORDS_H
#define COLLECTOR_STALLS_KNOWN_WORDS_H

#include "collector/stalls/stall.h"
#include "common/util/row_set.h"

struct known_words {
    struct row_set words;
    /* Of the sample at hand */
    uint64_t thread;
    uint64_t time_ns;
    const uint64_t *stack; /* borrowed */
    size_t stack_words;
    uint64_t stack_address;
};

void known_words_init(struct known_words *known);
void known_words_release(struct known_words *known);
void known_words_forget(struct known_words *known);

/* Takes note of the words that the sample at hand shows. */
MUST_CHECK bool known_words_learn(struct known_words *known, const struct stall_recipe *recipe,
                                  const struct expression_inputs *inputs, struct error *error);

/* For expression_inputs.find_word, with a `struct known_words` as the context. */
bool known_words_find(const void *context, uint64_t address, uint64_t width_bytes, uint64_t *word);

#endif
