#include "collector/stalls/known_words.h"

enum {
    /* A word is trusted once this many samples agree on it, and none disagrees. */
    AGREEING_SAMPLES = 3,
    /* And for this long, or this many times as long as it was seen to keep its value. */
    TRUSTED_SPANS = 2,
    TRUSTED_NS = 50 * 1000 * 1000,
};

struct known_word {
    uint64_t thread;
    uint64_t address;
    uint64_t width_bytes;
    /* Values */
    uint64_t value;
    uint64_t samples;
    uint64_t varies;
    uint64_t first_ns;
    uint64_t last_ns;
};

void known_words_init(struct known_words *known)
{
    *known = (struct known_words){.words = ROW_SET_OF(struct known_word, value)};
}

void known_words_release(struct known_words *known)
{
    row_set_release(&known->words);
}

void known_words_forget(struct known_words *known)
{
    row_set_clear(&known->words);
}

bool known_words_learn(struct known_words *known, const struct stall_recipe *recipe,
                       const struct expression_inputs *inputs, struct error *error)
{
    for (size_t i = 0; i < recipe->word_count; i++) {
        const struct stall_word *shown = &recipe->words[i];
        struct known_word key = {.thread = known->thread, .width_bytes = shown->width_bytes};
        uint64_t value;

        if (expression_evaluate(recipe->nodes, shown->address, inputs, &key.address) ||
            expression_evaluate(recipe->nodes, shown->value, inputs, &value)) {
            continue;
        }
        struct known_word *word = row_set_upsert(&known->words, &key);
        if (!word) {
            return failure_memory(error);
        }
        value = shown->width_bytes == sizeof(uint32_t) ? (uint32_t)value : value;
        word->varies |= word->samples && word->value != value;
        word->value = value;
        word->first_ns = word->samples ? word->first_ns : known->time_ns;
        word->samples++;
        word->last_ns = known->time_ns;
    }
    return true;
}

static bool find_on_stack(const struct known_words *known, uint64_t address, uint64_t width_bytes,
                          uint64_t *word)
{
    uint64_t offset = address - known->stack_address;

    if (offset / sizeof(uint64_t) >= known->stack_words || offset % width_bytes) {
        return false;
    }
    *word = known->stack[offset / sizeof(uint64_t)] >> 8 * (offset % sizeof(uint64_t));
    *word = width_bytes == sizeof(uint32_t) ? (uint32_t)*word : *word;
    return true;
}

bool known_words_find(const void *context, uint64_t address, uint64_t width_bytes, uint64_t *word)
{
    const struct known_words *known = context;
    const uint64_t key[] = {known->thread, address, width_bytes};

    if (find_on_stack(known, address, width_bytes, word)) {
        return true;
    }
    const struct known_word *found = row_set_find(&known->words, key);

    if (!found || found->varies || found->samples < AGREEING_SAMPLES ||
        known->time_ns - found->last_ns >
            max_u64(TRUSTED_NS, TRUSTED_SPANS * (found->last_ns - found->first_ns))) {
        return false;
    }
    *word = found->value;
    return true;
}
