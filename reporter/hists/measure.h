/* The numeric columns of a report, which unlike sort keys do not group. */
#ifndef REPORTER_HISTS_MEASURE_H
#define REPORTER_HISTS_MEASURE_H

#include "reporter/hists/data_source.h"

/* What is added up for each row and event. A sample's cost is its period, or its weight. */
enum measure_sum {
    SUM_COST,
    SUM_CHILDREN, /* the cost of every sample that has the row in its call stack */
    SUM_KERNEL,
    SUM_USER,
    SUM_SAMPLES,
    SUM_PERIOD,
    SUM_WEIGHT,
    SUM_INSTRUCTION_LATENCY,
    SUM_RETIRE_LATENCY,
    SUM_P50, /* these three are found once the adding is over; 0 if no sample had a weight */
    SUM_P90,
    SUM_P99,
    SUM_COUNT,
};

enum measure_style {
    MEASURE_SHARE, /* of the event's total cost */
    MEASURE_TOTAL,
    MEASURE_MEAN, /* over the row's samples */
    MEASURE_PERCENTILE,
    MEASURE_BREAKDOWN, /* a share for each bucket */
};

struct measure {
    const char *name;
    const char *json_key;
    const char *title;
    enum measure_style style;
    enum measure_sum sum; /* which also orders the rows, descending */
    const struct breakdown *breakdown;
};

/* Ends with a measure that has no name. Several names may share a JSON key: they are synonyms. */
extern const struct measure measures[];

#endif
