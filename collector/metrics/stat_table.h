/*
 * perf stat's default table, a line at a time.
 *
 * Its numbers follow the locale, which it does not name. But perf prints a count with no decimals,
 * two or six, so a mark with three digits after it groups thousands. A table is refused if its
 * other numbers contradict that.
 */
#ifndef COLLECTOR_METRICS_STAT_TABLE_H
#define COLLECTOR_METRICS_STAT_TABLE_H

#include "collector/metrics/stat_line.h"

enum stat_table_part {
    STAT_TABLE_OUTSIDE,
    STAT_TABLE_TOTALS,
    STAT_TABLE_INTERVALS,
    STAT_TABLE_RUN_TIMES, /* what --table adds */
};

/* Starts zeroed. */
struct stat_table {
    enum stat_table_part part;
    char decimal_mark;    /* 0 until a number implies one */
    bool is_mark_certain; /* a number such as 1,234 does not make it so */
    bool has_summed_rows; /* by CPU, thread, cgroup or the like */
};

/* Takes a line of less than STAT_LINE_LIMIT bytes. Outside a table, all but a heading is noise. */
enum stat_line_kind stat_table_parse_line(struct stat_table *table, const char *line,
                                          struct stat_reading *reading, struct error *error);

/* Leaves the table. Fails if it lacks its closing line, and its rows cannot stand without that. */
MUST_CHECK bool stat_table_leave(struct stat_table *table, bool ends_mid_line, struct error *error);

#endif
