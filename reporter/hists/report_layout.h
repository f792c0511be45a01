/* From -s, -F and the other options to a report's columns, levels and row order. */
#ifndef REPORTER_HISTS_REPORT_LAYOUT_H
#define REPORTER_HISTS_REPORT_LAYOUT_H

#include "reporter/hists/measure.h"
#include "reporter/hists/options.h"
#include "reporter/hists/sort_key.h"

enum {
    MOST_FIELDS = 64
};

/* A sort key or a measure. */
struct report_column {
    const struct sort_key *key;
    const struct measure *measure;
    const char *name;     /* in JSON */
    const char *argument; /* the NAME of label:NAME */
    bool for_programs;    /* not asked for, but every JSON and CSV row has it */
    size_t level;         /* of a key; all are on level 0 unless it is a hierarchy */
    size_t first_word;    /* of a key, among those of its level */
    size_t first_bucket;  /* of a breakdown, among those of all breakdowns */
};

/* Starts zeroed. */
struct report_layout {
    struct report_column fields[MOST_FIELDS]; /* the columns, from left to right */
    size_t field_count;
    size_t order[MOST_FIELDS]; /* indexes of the fields by which rows sort, weightiest first */
    size_t order_count;
    size_t level_count; /* at least one */
    size_t level_words[MOST_FIELDS];
    size_t bucket_count;
    bool children;
    bool percentiles;
    const char *sort_text; /* the keys as typed or defaulted; NULL if -F alone gave them */
    struct arena text;
};

/* `with_stacks`: the samples have call stacks, so Children is a default column. */
MUST_CHECK bool report_layout_make(const struct hists_options *options, bool with_stacks,
                                   struct report_layout *layout, struct error *error);
void report_layout_release(struct report_layout *layout);

#endif
