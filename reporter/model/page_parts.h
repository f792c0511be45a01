/* What only a page can show. All pointers are borrowed, and a link is as in table.h. */
#ifndef REPORTER_MODEL_PAGE_PARTS_H
#define REPORTER_MODEL_PAGE_PARTS_H

#include "reporter/model/value.h"

struct chart_bar {
    const char *label;
    double height;    /* from 0 to 1; NaN where nothing is known */
    const char *link; /* or NULL */
};

struct bar_chart {
    const struct chart_bar *bars;
    size_t bar_count;
    const char *caption;
};

/* Some of the page's `names`. Search finds them, and a reader can unfold them. */
struct name_set {
    const char *summary;     /* "All 500 hosts" */
    const uint8_t *included; /* bit N % 8 of byte N / 8 is set for name N */
};

struct form_field {
    const char *label; /* NULL: it is sent on unseen */
    const char *name;
    const char *value;
    const char *hint;     /* shown while it is empty; or NULL */
    struct value choices; /* a list of texts to offer, or absent */
    bool starts_row;
};

/* It asks the page's own address again, with its fields as the parameters. */
struct page_form {
    const struct form_field *fields;
    size_t field_count;
    const char *button;
};

/* Starts zeroed. Lists hold values from document_link. */
struct page_setting {
    struct value site; /* links to other pages, for the header */
    /* Whoever opens PAGE#TEXT is sent on to the link of the item with that text. */
    struct value forwards;
    /* Said to a reader whose link names no anchor of the page; "{}" stands for the anchor. */
    const char *absent_anchor;
    const char *const *names; /* written once, however many name sets there are */
    size_t name_count;
};

#endif
