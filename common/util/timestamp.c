#include "common/util/timestamp.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "common/util/text.h"

#define LEAST_BARE_SECONDS UINT64_C(1000000000) /* September 2001 */

static uint64_t read_clock(clockid_t clock)
{
    struct timespec now = {0};

    (void)clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

uint64_t timestamp_now(void)
{
    return read_clock(CLOCK_REALTIME);
}

uint64_t timestamp_future(void)
{
    return timestamp_now() + 3600 * NS_PER_SECOND;
}

uint64_t timestamp_monotonic(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

bool timestamp_parse_duration(const char *text, uint64_t *duration_ns, struct error *error)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"", 1},     {"ms", 1e-3}, {"s", 1},     {"m", 60},
                 {"h", 3600}, {"d", 86400}, {"w", 604800}};
    char *unit;
    double amount = strtod(text, &unit);

    for (size_t i = 0; isdigit((unsigned char)text[0]) && i < LENGTH_OF(units); i++) {
        double nanoseconds = amount * units[i].seconds * 1e9;

        if (strcmp(unit, units[i].name) == 0 && nanoseconds < 9e18) {
            *duration_ns = (uint64_t)nanoseconds;
            return true;
        }
    }
    return failure_usage(error, "'%s' is not a length of time, such as 90s, 15m, 12h or 30d", text);
}

static bool seconds_to_ns(int64_t seconds, uint64_t *time_ns)
{
    *time_ns = (uint64_t)seconds * NS_PER_SECOND;
    return seconds >= 0 && (uint64_t)seconds <= INT64_MAX / NS_PER_SECOND;
}

/* Reads the time of day and the zone that may follow a date. Returns the rest, or NULL. */
static const char *parse_time_of_day(const char *text, struct tm *fields, double *fraction)
{
    text = strptime(text, "%H:%M", fields);
    if (text && *text == ':') {
        text = strptime(text, ":%S", fields);
    }
    if (text && *text == '.' && text[1 + strspn(text + 1, "0123456789")] != 'e') {
        char *end;

        *fraction = strtod(text, &end);
        text = *fraction < 1 ? end : NULL;
    }
    return text && *text ? strptime(text, "%z", fields) : text;
}

static bool parse_date(const char *text, uint64_t *time_ns)
{
    struct tm fields = {0};
    double fraction = 0;
    const char *rest = strptime(text, "%Y-%m-%d", &fields);

    if (rest && (*rest == 'T' || *rest == ' ')) {
        rest = parse_time_of_day(rest + 1, &fields, &fraction);
    }
    if (!rest || *rest) {
        return false;
    }
    long zone_seconds = fields.tm_gmtoff;
    int day = fields.tm_mday;
    int64_t seconds = timegm(&fields) - zone_seconds;

    /* timegm turns 30 February into March. */
    if (fields.tm_mday != day || !seconds_to_ns(seconds, time_ns)) {
        return false;
    }
    *time_ns += (uint64_t)(fraction * 1e9);
    return true;
}

static uint64_t distance(uint64_t a, uint64_t b)
{
    return max_u64(a, b) - min_u64(a, b);
}

/* Reads YYYYMMDD[HH[MM[SS]]], only so as to suggest its proper spelling. */
static bool read_compact_date(const char *digits, uint64_t *time_ns)
{
    char full[] = "YYYYMMDD000000";
    char spelt[sizeof(struct timestamp_text)];
    size_t length = strlen(digits);

    if (length < strlen("YYYYMMDD") || length > strlen(full) || length % 2 != 0) {
        return false;
    }
    for (size_t i = 0; i < length; i++) {
        full[i] = digits[i];
    }
    (void)snprintf(spelt, sizeof(spelt), "%.4s-%.2s-%.2sT%.2s:%.2s:%.2s", full, full + 4, full + 6,
                   full + 8, full + 10, full + 12);
    return parse_date(spelt, time_ns);
}

/* Digits with no @ are Unix seconds only where they cannot well be a date, a year or a length. */
static bool check_bare_seconds(const char *text, uint64_t seconds, uint64_t now_ns,
                               struct error *error)
{
    bool is_recent = seconds >= LEAST_BARE_SECONDS && seconds <= INT64_MAX / NS_PER_SECOND;
    uint64_t date_ns;

    if (read_compact_date(text, &date_ns) &&
        (!is_recent || distance(date_ns, now_ns) < distance(seconds * NS_PER_SECOND, now_ns))) {
        struct timestamp_text date =
            date_ns % NS_PER_DAY ? timestamp_format(date_ns) : timestamp_format_day(date_ns);

        return failure_usage(error,
                             "'%s' could be a date or a time in Unix seconds; write %s or @%s",
                             text, date.text, text);
    }
    if (seconds > 0 && seconds < LEAST_BARE_SECONDS) {
        return failure_usage(error,
                             "'%s' could be more than one time; write a date such as 2026-01-31, "
                             "%sh or %sd for that long ago, or @%s for Unix seconds",
                             text, text, text, text);
    }
    return true;
}

bool timestamp_parse(const char *text, uint64_t now_ns, uint64_t *time_ns, struct error *error)
{
    uint64_t midnight = now_ns - now_ns % NS_PER_DAY;
    uint64_t number;

    if (strcmp(text, "now") == 0) {
        *time_ns = now_ns;
        return true;
    }
    if (strcmp(text, "today") == 0) {
        *time_ns = midnight;
        return true;
    }
    if (strcmp(text, "yesterday") == 0) {
        *time_ns = midnight - min_u64(midnight, NS_PER_DAY);
        return true;
    }
    if (text_parse_u64(text + (text[0] == '@'), &number)) {
        return (text[0] == '@' || check_bare_seconds(text, number, now_ns, error)) &&
               (seconds_to_ns((int64_t)number, time_ns) ||
                failure_usage(error, "'%s' is too large for a time in Unix seconds", text));
    }
    bool has_unit = *text && isalpha((unsigned char)text[strlen(text) - 1]);
    if (has_unit && timestamp_parse_duration(text, &number, error)) {
        *time_ns = now_ns - min_u64(now_ns, number);
        return true;
    }
    return parse_date(text, time_ns) ||
           failure_usage(error,
                         "'%s' is not a time, such as 2026-01-31, 2026-01-31T08:00:00Z, "
                         "whole Unix seconds, yesterday, or 36h for that long ago",
                         text);
}

static struct tm break_down(uint64_t time_ns)
{
    time_t seconds = (time_t)(time_ns / NS_PER_SECOND);
    struct tm fields = {0};

    (void)gmtime_r(&seconds, &fields);
    return fields;
}

struct timestamp_text timestamp_format(uint64_t time_ns)
{
    struct timestamp_text result = {""};
    struct tm fields = break_down(time_ns);

    (void)strftime(result.text, sizeof(result.text), "%Y-%m-%dT%H:%M:%SZ", &fields);
    return result;
}

struct timestamp_text timestamp_format_day(uint64_t time_ns)
{
    struct timestamp_text result = timestamp_format(time_ns);

    result.text[strcspn(result.text, "T")] = '\0';
    return result;
}

struct timestamp_text timestamp_format_duration(uint64_t duration_ns, enum duration_style style)
{
    static const struct {
        uint64_t seconds;
        char letter;
    } units[] = {{86400, 'd'}, {3600, 'h'}, {60, 'm'}, {1, 's'}};
    struct timestamp_text result = {""};
    double seconds = timestamp_seconds(duration_ns);

    if (style == DURATION_ROUGH) {
        uint64_t whole = duration_ns / NS_PER_SECOND;
        size_t unit = 0;

        while (whole < 2 * units[unit].seconds && unit + 1 < LENGTH_OF(units)) {
            unit++;
        }
        (void)snprintf(result.text, sizeof(result.text), "%" PRIu64 "%c",
                       whole / units[unit].seconds, units[unit].letter);
    } else if (seconds >= 7200) {
        (void)snprintf(result.text, sizeof(result.text), "%.1f h", seconds / 3600);
    } else {
        (void)snprintf(result.text, sizeof(result.text), "%.*f s", seconds < 10 ? 2 : 0, seconds);
    }
    return result;
}
