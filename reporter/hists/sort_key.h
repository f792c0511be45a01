/*
 * The keys by which samples are grouped into rows.
 *
 * A key turns a sample into a few words. Samples with equal words share a row, and rows sort by
 * their words, ascending. That works for names too, because a finished profile's string ids are in
 * the order of their text. A row's label comes from any one of its samples.
 */
#ifndef REPORTER_HISTS_SORT_KEY_H
#define REPORTER_HISTS_SORT_KEY_H

#include "common/profile/narrow_hists.h"
#include "reporter/hists/data_source.h"
#include "reporter/model/document.h"

enum {
    MOST_KEY_WORDS = 5
};

/* Samples, as seen from their own function or from one of its callers. All borrowed. */
struct keyed_samples {
    const struct sort_key *key;
    const struct profile *profile;
    const struct hist_row *hist;
    const struct function_row *function;
    bool is_caller; /* the hist's source line, offset and type are then not this function's */
    bool in_fleet;  /* several recordings: run-time addresses and raw encodings do not compare */
    bool full_paths;
    string_id origin;     /* for a key with `origin_of`: its answer for the hist's recording */
    uint64_t row_samples; /* only while a label is made */
};

struct sort_key {
    const char *name;
    const char *json_key; /* NULL: the name */
    const char *title;
    uint64_t dimensions; /* that the profile must have kept */
    size_t word_count;
    size_t tie_words; /* the last so many order rows only when every column ties, as in perf */
    void (*words)(const struct keyed_samples *keyed, uint64_t *words);
    struct value (*label)(struct document *document, const struct keyed_samples *keyed);
    bool right_aligned;
    bool labels_function; /* and nothing else, so rows can share a label */
    unsigned hist_keys;   /* those of `enum hist_key` that it reads */
    size_t word_offset;   /* for keys that share functions: their own word in a hist_row, */
    void (*describe)(struct buffer *out, struct data_source source); /* or their part of data_src */
    /* For a property of the recording; `argument` is the NAME of label:NAME. */
    string_id (*origin_of)(const struct profile *profile, row_id recording, const char *argument);
};

/* Each ends with a key that has no name. */
extern const struct sort_key code_keys[];
extern const struct sort_key memory_keys[];

/* Ascending, with none last. */
static inline uint64_t sort_key_name_word(string_id name)
{
    return name ? name : UINT64_MAX;
}

/* perf orders ids and addresses as signed numbers. */
static inline uint64_t sort_key_signed_word(uint64_t number)
{
    return number ^ (UINT64_C(1) << 63);
}

#define OWN_WORD(member) .word_offset = offsetof(struct hist_row, member)

static inline uint64_t sort_key_own_word(const struct keyed_samples *keyed)
{
    return ((const uint64_t *)keyed->hist)[keyed->key->word_offset / sizeof(uint64_t)];
}

/* `words` for a key that is its own word alone. */
void sort_key_unsigned_words(const struct keyed_samples *keyed, uint64_t *words);
void sort_key_signed_words(const struct keyed_samples *keyed, uint64_t *words);

/* The name alone for programs; for people, after its tag. */
struct value sort_key_tagged_label(struct document *document, char tag, const char *name);

/* 0x and sixteen digits. */
const char *sort_key_padded_address(struct document *document, uint64_t address);

#endif
