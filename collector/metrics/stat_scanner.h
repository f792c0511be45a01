/* Walks saved perf stat output, whatever its format, separator and line ends, skipping noise. */
#ifndef COLLECTOR_METRICS_STAT_SCANNER_H
#define COLLECTOR_METRICS_STAT_SCANNER_H

#include "collector/metrics/stat_table.h"
#include "common/util/cursor.h"

/* Starts a comment that states a fact about the host, as NAME=VALUE. */
#define STAT_FACT_PREFIX "# hitmap: "

enum stat_item {
    STAT_ITEM_END,
    STAT_ITEM_READING,
    STAT_ITEM_FACT,    /* `text` is the whole comment */
    STAT_ITEM_NEW_RUN, /* perf's "# started on", or a table's heading */
    STAT_ITEM_ELAPSED, /* the reading's `time_ns` is how long the run took */
    STAT_ITEM_DAMAGE,  /* the error says what is wrong */
};

struct stat_scanner {
    struct cursor input; /* borrowed */
    char separator;      /* the one that the first lines bear out best */
    bool in_json_array;  /* the next object may follow on the same line */
    size_t line_number;  /* of the last item */
    size_t lines_ended;
    bool is_mid_line; /* the last line that was read has no end */
    struct stat_table table;
    char text[STAT_LINE_LIMIT];
    struct stat_reading reading;
};

void stat_scanner_start(struct stat_scanner *scanner, const void *bytes, size_t size);

enum stat_item stat_scanner_next(struct stat_scanner *scanner, struct error *error);

#endif
