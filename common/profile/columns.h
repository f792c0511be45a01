/*
 * Between a chunk of rows and its columns of packed integers.
 *
 * A column may be stored less a prediction from other columns, as differences from row to row, and
 * without its zeros. The encoder chooses, and the message says which it did.
 */
#ifndef COMMON_PROFILE_COLUMNS_H
#define COMMON_PROFILE_COLUMNS_H

#include "common/profile/schema.h"
#include "profile.pb-c.h"

/* The columns of one chunk, and the memory behind them. Starts zeroed. */
struct column_set {
    Hitmap__Rows message;
    Hitmap__Column columns[WIDEST_ROW_WORDS];
    Hitmap__Column *pointers[WIDEST_ROW_WORDS];
    size_t count;
    uint64_t *values;
    uint32_t *gaps;
};

/* False when memory runs out. */
MUST_CHECK bool columns_from_rows(struct column_set *set, enum table_id table,
                                  const struct schema *schema, const uint64_t *rows,
                                  size_t row_count);
void column_set_release(struct column_set *set);

/* Whether a message of hists may be read with that schema. */
bool columns_suit_narrow_hists(const Hitmap__Rows *message);

/*
 * Fills `message->count` rows from an untrusted message, and sets `is_stored` at the index of each
 * column that it has: the others are zero. False if it does not fit the rows, or has a column that
 * we do not know and may not skip.
 */
MUST_CHECK bool columns_to_rows(const Hitmap__Rows *message, const struct schema *schema,
                                bool skips_unknown, uint64_t *rows,
                                bool is_stored[WIDEST_ROW_WORDS]);

#endif
