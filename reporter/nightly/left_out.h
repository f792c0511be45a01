/* Keeps a night's JSON to a size that a person can open, and says what that leaves out. */
#ifndef REPORTER_NIGHTLY_LEFT_OUT_H
#define REPORTER_NIGHTLY_LEFT_OUT_H

#include "reporter/model/document.h"

enum {
    LEFT_OUT_FINDING_BYTES = 3 << 20,
    LEFT_OUT_MOST_CHANGES = 2000,
    LEFT_OUT_MOST_TRENDS = 500,
    LEFT_OUT_MOST_MISSING_HOSTS = 10000,
};

/* Starts as value_empty_list, and gains an object for each list that is not whole. */
void left_out_note(struct document *document, struct value *notes, const char *key, size_t count,
                   const char *command);

/* Cuts the lists that the night has from `hunt`'s coverage and suppressions, and notes each. */
void left_out_cut_side_lists(struct document *document, struct value *notes);

#endif
