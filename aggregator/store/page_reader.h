/*
 * Reads the rows of a damaged store straight from its pages, as SQLite's file format defines them.
 * SQLite gives up a whole subtree for one bad page, and Debian's library lacks its recovery API.
 *
 * No page depends on another, or on the schema, so a row comes with its shape and not its table.
 * A sector that cannot be read counts as zeros, and so the end of a row may be zeros. No connection
 * of this process may have the file open: closing it would drop that connection's locks.
 */
#ifndef AGGREGATOR_STORE_PAGE_READER_H
#define AGGREGATOR_STORE_PAGE_READER_H

#include "aggregator/store/store.h"

enum {
    RAW_COLUMN_LIMIT = 24
};

struct raw_value {
    uint64_t number;
    struct blob bytes; /* of text or a blob; otherwise NULL */
};

/* Borrowed for the length of a visit. */
struct raw_row {
    bool in_index;  /* or in a table WITHOUT ROWID */
    uint64_t rowid; /* 0 in an index */
    /* A letter for each column: null (as an INTEGER PRIMARY KEY is), integer, real, text, blob. */
    char shape[RAW_COLUMN_LIMIT + 1];
    struct raw_value values[RAW_COLUMN_LIMIT];
};

typedef bool raw_row_visitor(void *context, const struct raw_row *row, struct error *error);

struct page_reader;

MUST_CHECK bool page_reader_open(const char *path, struct page_reader **reader,
                                 struct error *error);
void page_reader_close(struct page_reader *reader); /* accepts NULL */

/* Whether the file has fewer pages than its header says. */
bool page_reader_is_cut_short(const struct page_reader *reader);

/* Visits the rows that the pages in use list. None of them has been deleted. */
MUST_CHECK bool page_reader_visit_listed(struct page_reader *reader, raw_row_visitor *visit,
                                         void *context, struct error *error);

/*
 * Visits what look like table rows just before each .hitmap file's magic, which finds those of a
 * page that has lost its list. Some may have been deleted, and some are no rows at all.
 */
MUST_CHECK bool page_reader_visit_profiles(struct page_reader *reader, raw_row_visitor *visit,
                                           void *context, struct error *error);

#endif
