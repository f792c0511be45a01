/* Wall-clock times, as nanoseconds since 1970 in UTC, and lengths of time. */
#ifndef COMMON_UTIL_TIMESTAMP_H
#define COMMON_UTIL_TIMESTAMP_H

#include "common/util/basics.h"
#include "common/util/error.h"

#define NS_PER_DAY (86400 * NS_PER_SECOND)

struct timestamp_text {
    char text[32];
};

uint64_t timestamp_now(void);

/* The first moment that counts as the future: an hour from now, since clocks differ a little. */
uint64_t timestamp_future(void);

/* For deadlines: never jumps, and has no meaningful zero. */
uint64_t timestamp_monotonic(void);

/*
 * Accepts 2026-01-31, 2026-01-31T08:00[:00[.5]][Z|+01:00] (UTC unless stated; a space may stand
 * for the T), Unix seconds with or without @, "now", "today", "yesterday", and a duration such as
 * 36h, which means that long before `now_ns`. Refuses digits that could be read another way, such
 * as 20260131 or 30.
 */
MUST_CHECK bool timestamp_parse(const char *text, uint64_t now_ns, uint64_t *time_ns,
                                struct error *error);

/* A number with a unit of ms, s, m, h, d or w. A bare number is seconds. */
MUST_CHECK bool timestamp_parse_duration(const char *text, uint64_t *duration_ns,
                                         struct error *error);

struct timestamp_text timestamp_format(uint64_t time_ns);     /* 2026-01-31T08:00:00Z */
struct timestamp_text timestamp_format_day(uint64_t time_ns); /* 2026-01-31 */

static inline double timestamp_seconds(uint64_t duration_ns)
{
    return (double)duration_ns / (double)NS_PER_SECOND;
}

enum duration_style {
    DURATION_PRECISE, /* "0.25 s", "90 s", "2.5 h" */
    DURATION_ROUGH,   /* "90s", "36h", "3d": the largest unit of which there are two */
};

struct timestamp_text timestamp_format_duration(uint64_t duration_ns, enum duration_style style);

#endif
