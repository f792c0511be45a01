/* What each column of each table holds, and so how it is merged, ordered and encoded. */
#ifndef COMMON_PROFILE_SCHEMA_H
#define COMMON_PROFILE_SCHEMA_H

#include "common/profile/profile.h"

enum {
    WIDEST_ROW_WORDS = 64
};

enum column_kind {
    COLUMN_NUMBER, /* in a key, itself; among the values, a sum */
    COLUMN_STRING,
    COLUMN_REFERENCE,
    COLUMN_LEAST,
    COLUMN_GREATEST,
    COLUMN_UNION,
    COLUMN_WIDE, /* the low half of a wide_sum; the high half follows */
};

struct column {
    size_t word;
    enum column_kind kind;
    enum table_id target; /* of a reference */
    uint64_t dimension;   /* the column is zero unless this is kept; 0: always kept */
    bool required;        /* a reference that is never 0 */
    uint64_t limit;       /* if not 0, every value is below it */
};

struct schema {
    const char *name;
    size_t key_words;
    size_t row_words;
    bool is_dictionary; /* its rows live only while something refers to them */
    /* Those that are not plain numbers, or are optional or bounded, in the order of the row. */
    const struct column *columns;
    size_t column_count;
};

const struct schema *schema_of(enum table_id table);

/* Combines the values of `more` into those of `row`, which has the same key. */
void schema_combine(const struct schema *schema, uint64_t *row, const uint64_t *more);

/* Orders two rows by their keys. */
static inline int schema_compare_keys(const struct schema *schema, const uint64_t *a,
                                      const uint64_t *b)
{
    for (size_t i = 0; i < schema->key_words; i++) {
        if (a[i] != b[i]) {
            return a[i] < b[i] ? -1 : 1;
        }
    }
    return 0;
}

#endif
