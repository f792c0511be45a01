/* The two drawings, as data: a cache line's bytes, and a histogram. All pointers are borrowed. */
#ifndef REPORTER_MODEL_PICTURE_H
#define REPORTER_MODEL_PICTURE_H

#include "reporter/model/value.h"

/* A field or variable in a cache line. Spans may overlap, as the members of a union do. */
struct picture_span {
    uint64_t offset;  /* in the line */
    uint64_t bytes;   /* 0 if unknown; drawn as one. What passes the line's end is not drawn. */
    const char *name; /* NULL if unknown */
    const char *type; /* NULL if unknown */
    uint64_t reads;   /* samples; a span with neither is drawn as a bystander */
    uint64_t writes;
    struct value readers; /* lists of function names, or absent */
    struct value writers;
    uint64_t threads; /* the most in one instance; 0 if unknown */
};

/* Text draws the bytes alone, with names where they fit: put a table of the fields after it. */
struct line_picture {
    uint64_t bytes;      /* drawn in all */
    uint64_t line_bytes; /* of one cache line: less than `bytes` for an adjacent pair */
    const struct picture_span *spans; /* by offset */
    size_t span_count;
};

struct histogram_bar {
    uint64_t low; /* the least and the greatest value that it counts */
    uint64_t high;
    uint64_t count;
};

struct histogram {
    const char *unit; /* of low and high, such as "cycles" */
    const struct histogram_bar *bars;
    size_t bar_count;
};

#endif
