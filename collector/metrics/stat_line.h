/* One line of perf stat's CSV, or one object of its JSON, taken apart. */
#ifndef COLLECTOR_METRICS_STAT_LINE_H
#define COLLECTOR_METRICS_STAT_LINE_H

#include "common/util/basics.h"
#include "common/util/error.h"

enum {
    STAT_LINE_LIMIT = 16384, /* bytes */
    STAT_NAME_LIMIT = 1024,
    STAT_VALUE_DECIMALS = 6,
    STAT_TIME_DECIMALS = 9,
};

#define STAT_MILLION UINT64_C(1000000)
#define STAT_ALWAYS_RUNNING UINT64_C(100000000) /* 100%, in millionths */

struct stat_reading {
    char event[STAT_NAME_LIMIT];
    char unit[64];
    char place[STAT_NAME_LIMIT]; /* CPU0, S0-D0-C1, a thread, or empty */
    char cgroup[STAT_NAME_LIMIT];
    bool is_timed; /* false for a summary */
    uint64_t time_ns;
    bool is_thread;
    bool has_no_cpus; /* the event's PMU is not at this place */
    bool is_counted;
    bool is_supported;
    uint128 millionths;
    uint64_t running_ns;
    uint64_t running_percent; /* in millionths */
};

enum stat_line_kind {
    STAT_LINE_NOISE, /* someone else's output, or only a metric */
    STAT_LINE_READING,
    STAT_LINE_DAMAGED, /* perf's, but unreadable: `error` says why */
    STAT_LINE_HEADING, /* of a table */
    STAT_LINE_ELAPSED, /* a table's closing line: only the reading's `time_ns` is set */
};

/* Both take text of less than STAT_LINE_LIMIT bytes. */
enum stat_line_kind stat_line_parse_csv(const char *line, char separator,
                                        struct stat_reading *reading, struct error *error);
enum stat_line_kind stat_line_parse_json(const char *object, struct stat_reading *reading,
                                         struct error *error);

/* What the formats share. */

/* Whether perf gives counts in this unit. The empty one is among them. */
bool stat_line_is_unit(const char *text);

/* S0, S0-D0-C1, N0 and the like, which come with a number of CPUs. */
bool stat_line_is_aggregate(const char *place);

/* Digits with a decimal point or comma, times 10^decimals. The whole part must fit 64 bits. */
MUST_CHECK bool stat_line_parse_decimal(const char *text, unsigned decimals, uint128 *value);

/* A count, <not counted> or <not supported>. */
MUST_CHECK bool stat_line_parse_value(const char *text, struct stat_reading *reading,
                                      struct error *error);

#endif
