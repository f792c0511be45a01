#include "collector/metrics/stat_line.h"

#include <ctype.h>
#include <jansson.h>
#include <stdio.h>
#include <string.h>

#include "common/metrics/json_file.h"

static const char *const place_keys[] = {"cpu", "core",   "cache", "cluster",
                                         "die", "socket", "node",  "thread"};

/*
 * perf's JSON is not always valid: it writes the locale's decimal comma, and nan or inf for a
 * metric. The metric is of no use here, so its value is blanked.
 */
static void repair(char *text)
{
    char *metric = strstr(text, "\"metric-value\"");
    bool in_string = false;

    for (char *at = text; *at; at++) {
        if (in_string && at[0] == '\\' && at[1]) {
            at++;
        } else if (at[0] == '"') {
            in_string = !in_string;
        } else if (!in_string && at[0] == ',' && at > text && isdigit((unsigned char)at[-1]) &&
                   isdigit((unsigned char)at[1])) {
            at[0] = '.';
        }
    }
    if (metric) {
        metric += strlen("\"metric-value\"");
        metric += strspn(metric, " :");

        size_t length = metric[0] == '"' ? 0 : strcspn(metric, ",}");
        if (length > 0) {
            memset(metric, ' ', length);
            metric[0] = '0';
        }
    }
}

static bool copy_text(char *out, size_t size, const json_t *object, const char *key,
                      struct error *error)
{
    const char *text = json_file_member_text(object, key);

    if (strlen(text) >= size) {
        return failure(error, "\"%s\" is longer than %zu bytes", key, size - 1);
    }
    memcpy(out, text, strlen(text) + 1);
    return true;
}

/* A number, or a string that holds one, times 10^decimals. */
static bool read_number(const json_t *object, const char *key, unsigned decimals, uint64_t *value,
                        struct error *error)
{
    const json_t *member = json_object_get(object, key);
    char text[64] = "";
    uint128 number;

    if (json_is_number(member)) {
        (void)snprintf(text, sizeof(text), "%.*f", (int)decimals, json_number_value(member));
    } else if (!copy_text(text, sizeof(text), object, key, error)) {
        return false;
    }
    if (!stat_line_parse_decimal(text, decimals, &number) || number > UINT64_MAX) {
        return failure(error, "\"%s\" is missing, or is not a number of 0 or more", key);
    }
    *value = (uint64_t)number;
    return true;
}

static bool read_value(const json_t *object, struct stat_reading *reading, struct error *error)
{
    const json_t *member = json_object_get(object, "counter-value");
    char text[64];

    if (json_is_number(member)) {
        (void)snprintf(text, sizeof(text), "%f", json_number_value(member));
        return stat_line_parse_value(text, reading, error);
    }
    return stat_line_parse_value(json_file_member_text(object, "counter-value"), reading, error);
}

static bool read_place(const json_t *object, struct stat_reading *reading, struct error *error)
{
    const json_t *cpus = json_object_get(object, "counters");

    cpus = cpus ? cpus : json_object_get(object, "aggregate-number");
    reading->has_no_cpus = json_is_number(cpus) && json_number_value(cpus) == 0;
    reading->is_thread = json_object_get(object, "thread") != NULL;
    for (size_t i = 0; i < LENGTH_OF(place_keys); i++) {
        const json_t *place = json_object_get(object, place_keys[i]);

        if (json_is_number(place)) {
            (void)snprintf(reading->place, sizeof(reading->place), "%g", json_number_value(place));
            return true;
        }
        if (place) {
            return copy_text(reading->place, sizeof(reading->place), object, place_keys[i], error);
        }
    }
    return true;
}

static bool read_object(const json_t *object, struct stat_reading *reading, struct error *error)
{
    *reading = (struct stat_reading){.is_timed = json_object_get(object, "interval") != NULL};
    if (!copy_text(reading->event, sizeof(reading->event), object, "event", error) ||
        !copy_text(reading->unit, sizeof(reading->unit), object, "unit", error) ||
        !copy_text(reading->cgroup, sizeof(reading->cgroup), object, "cgroup", error) ||
        !read_value(object, reading, error) || !read_place(object, reading, error) ||
        !read_number(object, "event-runtime", 0, &reading->running_ns, error) ||
        !read_number(object, "pcnt-running", STAT_VALUE_DECIMALS, &reading->running_percent,
                     error) ||
        (reading->is_timed &&
         !read_number(object, "interval", STAT_TIME_DECIMALS, &reading->time_ns, error))) {
        return false;
    }
    reading->running_percent = min_u64(reading->running_percent, STAT_ALWAYS_RUNNING);
    return reading->event[0] || failure(error, "the count has no \"event\"");
}

enum stat_line_kind stat_line_parse_json(const char *object, struct stat_reading *reading,
                                         struct error *error)
{
    char text[STAT_LINE_LIMIT];
    json_error_t problem;

    if (!strstr(object, "\"counter-value\"")) {
        return STAT_LINE_NOISE;
    }
    (void)snprintf(text, sizeof(text), "%s", object);
    repair(text);

    json_auto_t *root = json_loads(text, JSON_DECODE_INT_AS_REAL, &problem);
    if (!root) {
        error_set(error, ERROR_FAILED, "it is not valid JSON: %s", problem.text);
        return STAT_LINE_DAMAGED;
    }
    return read_object(root, reading, error) ? STAT_LINE_READING : STAT_LINE_DAMAGED;
}
