/*
 * What each column of each table holds, and so how it is merged, ordered and encoded.
 *
 * proto/profile.proto gives tables and columns their permanent numbers and their meaning. This ties
 * those numbers to the row structs, whose layout is then free to change; a test keeps the two
 * equal.
 */
#ifndef COMMON_PROFILE_SCHEMA_H
#define COMMON_PROFILE_SCHEMA_H

#include "common/profile/profile.h"

enum {
    WIDEST_ROW_WORDS = 96,
    NO_WORD = WIDEST_ROW_WORDS - 1, /* no row is that wide */
};

enum column_kind {
    COLUMN_NUMBER, /* in a key, itself; among the values, a sum */
    COLUMN_STRING,
    COLUMN_REFERENCE,
    COLUMN_ENUM,
    COLUMN_LEAST,
    COLUMN_GREATEST,
    COLUMN_UNION,
    COLUMN_WIDE, /* a wide_sum */
};

#define SKIP_THE_ROW UINT64_MAX

/* One field of a row: a column, or a run of them with consecutive numbers and words. */
struct column {
    const char *name;
    size_t number;
    size_t word;
    size_t word_count;
    enum column_kind kind;
    enum table_id target; /* of a reference */
    bool required;        /* a reference that is never 0 */
    uint64_t dimension;   /* the column is zero unless this is kept; 0: always kept */
    uint64_t limit;       /* if not 0, every value is below it */

    /* Of an enum */
    uint64_t format_1_limit;
    uint64_t if_unknown; /* what an older reader takes a later value for, or SKIP_THE_ROW */

    /* Of a column that came after its table */
    uint32_t since_format;
    const char *what;     /* it holds, for "from 3 of 4 recordings"; NULL if no report shows it */
    bool must_understand; /* where it is not 0, a reader that skipped it would be misled */
    bool is_for_naming;   /* a key that is zero without TABLE_PLACES, and not in a digest */
};

struct schema {
    const char *name;
    size_t key_words;
    size_t row_words;
    bool is_dictionary; /* its rows live only while something refers to them */
    /* A double table's single one, and the reverse. 0 for neither. */
    enum table_id single_twin;
    enum table_id double_twin;
    uint32_t since_format; /* 0 for the tables of format 1 */
    bool must_understand;  /* if it has rows, a reader that skipped it would be misled */
    /* It only says more about the lines' names or their worth. Whoever wants their members gets it
     * too, if it is there, and it is no part of a digest. */
    bool is_annotation;
    bool only_on_request;         /* an annotation that does not come with the members */
    const struct column *columns; /* in the order of their words */
    size_t column_count;
};

const struct schema *schema_of(enum table_id table);

const struct schema *schema_of_narrow_hists(void);

/* How that profile holds the table's rows. */
static inline const struct schema *profile_schema(const struct profile *profile,
                                                  enum table_id table)
{
    return table != TABLE_HISTS || profile_has_wide_hists(profile) ? schema_of(table)
                                                                   : schema_of_narrow_hists();
}

/* Every table, each after those that it refers to. Only frames refer to their own table. */
extern const enum table_id schema_order[TABLE_COUNT];

/* What a hitmap of that format knows. */
struct profile_needs schema_known_in(uint32_t format);

/* The tables of pairs of lines. */
uint64_t schema_double_tables(void);

/* The tables that are annotations. */
uint64_t schema_annotations(void);

/* Adds the tables that these refer to in that format, and those that every profile has. */
uint64_t schema_with_prerequisites(uint64_t tables, uint32_t format);

static inline bool column_holds_ids(const struct column *column)
{
    return column->kind == COLUMN_STRING || column->kind == COLUMN_REFERENCE;
}

/* The tables that describe recordings. The rows of all the others are some service's. */
uint64_t schema_tables_of_recordings(void);

/* The column of DIMENSION_SERVICE, or NULL. */
const struct column *schema_service_column(const struct schema *schema);

/* Whether some sorted rows of the profile differ only in columns that are for naming. */
bool schema_has_rows_parted_for_naming(const struct profile *profile);

/* Zeroes those columns. If rows were parted by them, the profile must then be reduced. */
void schema_clear_naming_keys(struct profile *profile);

/* The greatest value that any of the rows has in the column. */
uint64_t column_greatest(const struct column *column, const struct row_set *rows);

/* Where each column is in the row struct, by its index in the file: its number less one. */
struct column_map {
    size_t word_of[WIDEST_ROW_WORDS]; /* NO_WORD for what narrow hists lack */
    size_t count;
    size_t row_words;
    size_t original_count; /* of the columns that came with the table, which are the first */
};

void schema_map_columns(const struct schema *schema, struct column_map *map);

/* Two rows with one key. */
struct row_pair {
    uint64_t *row;
    const uint64_t *more;
};

/* Combines the values of each `more` into those of its `row`. */
void schema_combine(const struct schema *schema, const struct row_pair *pairs, size_t count);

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
