/*
 *     [time,] [place, [cpus,]] value, unit, event, [cgroup,] [variance%,] run_ns, percent, ...
 *
 * perf quotes nothing, so the separator can also be a decimal comma or part of an event's name. The
 * event is found first, as the first word two fields after a number; the rest is read outwards.
 */
#include "collector/metrics/stat_line.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "common/util/cursor.h"
#include "common/util/text.h"

enum {
    FIELD_LIMIT = 64 /* what follows them is not looked at */
};

struct fields {
    char text[STAT_LINE_LIMIT + FIELD_LIMIT];
    const char *items[FIELD_LIMIT];
    size_t count;
    char separator;
    bool has_split_decimals; /* the comma is both separator and decimal mark */
};

static const char *const perf_units[] = {"", "msec", "ns", "MiB", "Joules", "Bytes"};

bool stat_line_parse_decimal(const char *text, unsigned decimals, uint128 *value)
{
    struct cursor cursor = cursor_over(text, strlen(text));
    int character = cursor_u8(&cursor);

    *value = 0;
    if (!isdigit(character)) {
        return false;
    }
    for (; isdigit(character); character = cursor_u8(&cursor)) {
        *value = *value * 10 + (unsigned)(character - '0');
        if (*value > UINT64_MAX) {
            return false;
        }
    }
    if (character == '.' || character == ',') {
        character = cursor_u8(&cursor);
    }
    for (unsigned i = 0; i < decimals; i++) {
        *value *= 10;
        if (isdigit(character)) {
            *value += (unsigned)(character - '0');
            character = cursor_u8(&cursor);
        }
    }
    while (isdigit(character)) {
        character = cursor_u8(&cursor);
    }
    return character == '\0';
}

bool stat_line_parse_value(const char *text, struct stat_reading *reading, struct error *error)
{
    size_t whole_digits = strcspn(text, ".,");

    reading->is_supported = strcmp(text, "<not supported>") != 0;
    reading->is_counted = reading->is_supported && strcmp(text, "<not counted>") != 0;
    if (!reading->is_counted) {
        return true;
    }
    if (!stat_line_parse_decimal(text, STAT_VALUE_DECIMALS, &reading->millionths)) {
        return failure(error, "the count '%s' is not a plain number, as perf writes them", text);
    }
    /* perf writes two decimals or six. */
    if (whole_digits <= 3 && text[0] != '0' && strlen(text) == whole_digits + 4) {
        return failure(error,
                       "the count '%s' may have a thousands separator or a decimal mark; use the "
                       "file as perf wrote it",
                       text);
    }
    return true;
}

static int peek(struct cursor cursor)
{
    return cursor_u8(&cursor);
}

/* Copies one field out, without a spreadsheet's quotes or padding; returns its end. */
static char *read_field(struct cursor *line, char separator, char *out)
{
    char *start = out;

    while (separator != ' ' && peek(*line) == ' ') {
        cursor_skip(line, 1);
    }
    bool in_quotes = peek(*line) == '"';
    bool in_marker = peek(*line) == '<'; /* <not counted> holds a space */
    cursor_skip(line, in_quotes);
    while (in_quotes && peek(*line) == ' ') {
        cursor_skip(line, 1);
    }
    while (cursor_left(line) > 0 &&
           (in_quotes || (in_marker && separator == ' ') || peek(*line) != separator)) {
        char character = (char)cursor_u8(line);

        in_marker &= character != '>';
        if (in_quotes && character == '"') {
            in_quotes = peek(*line) == '"';
            cursor_skip(line, in_quotes);
            if (!in_quotes) {
                continue;
            }
        }
        *out++ = character;
    }
    while (out > start && isspace((unsigned char)out[-1])) {
        out--;
    }
    *out = '\0';
    return out + 1;
}

static void split(const char *text, struct fields *fields)
{
    text += strspn(text, " ");

    struct cursor line = cursor_over(text, strnlen(text, STAT_LINE_LIMIT - 1));
    char *out = fields->text;
    for (fields->count = 0; !line.overrun && fields->count < FIELD_LIMIT; cursor_skip(&line, 1)) {
        fields->items[fields->count++] = out;
        out = read_field(&line, fields->separator, out);
    }
}

static const char *field(const struct fields *fields, size_t index)
{
    return index < fields->count ? fields->items[index] : "";
}

/* Generous, so that a mangled number is reported rather than taken for a word. */
static bool looks_numeric(const char *text)
{
    text += text[0] == '-' || text[0] == '+';
    return isdigit((unsigned char)text[0]) && !text[strspn(text, "0123456789.,Ee+-' ")];
}

static bool looks_like_value(const char *text)
{
    return looks_numeric(text) || text_starts_with(text, "<not ");
}

static bool is_digits(const char *text, size_t count)
{
    return strlen(text) == count && strspn(text, "0123456789") == count;
}

bool stat_line_is_unit(const char *text)
{
    for (size_t i = 0; i < LENGTH_OF(perf_units); i++) {
        if (strcmp(text, perf_units[i]) == 0) {
            return true;
        }
    }
    return false;
}

/* 0 if there is none. */
static size_t find_event(const struct fields *fields)
{
    for (size_t i = 2; i < fields->count; i++) {
        if (looks_like_value(fields->items[i - 2]) && !looks_like_value(fields->items[i - 1]) &&
            !stat_line_is_unit(fields->items[i]) && !looks_like_value(fields->items[i])) {
            return i;
        }
    }
    return 0;
}

static bool append_name(char *name, size_t size, char separator, const char *more)
{
    size_t length = strlen(name);
    int added = length ? snprintf(name + length, size - length, "%c%s", separator, more)
                       : snprintf(name, size, "%s", more);

    return added >= 0 && (size_t)added < size - length;
}

static bool has_open_terms(const char *name)
{
    const char *slash = strchr(name, '/');

    return slash && !strchr(slash + 1, '/');
}

static bool is_variance(const char *text)
{
    return fnmatch("[0-9]*%", text, 0) == 0;
}

/* Data frames write a whole number as 12.0. */
static bool parse_whole_number(const char *text, uint64_t *number)
{
    const char *rest = text + strspn(text, "0123456789");
    uint128 value;

    if ((rest[0] && strcmp(rest, ".0") != 0) || !stat_line_parse_decimal(text, 0, &value)) {
        return false;
    }
    *number = (uint64_t)value;
    return true;
}

/* Reads run_ns and the percentage at `next`, after the variance if there is one. */
static bool parse_times(struct fields *fields, size_t next, struct stat_reading *reading)
{
    uint128 percent;
    uint128 fraction;

    if (fields->separator == ',' && looks_numeric(field(fields, next)) &&
        is_variance(field(fields, next + 1))) {
        next++;
    }
    next += is_variance(field(fields, next));
    if (!parse_whole_number(field(fields, next), &reading->running_ns) ||
        !stat_line_parse_decimal(field(fields, next + 1), STAT_VALUE_DECIMALS, &percent)) {
        return false;
    }
    if (fields->separator == ',' && !strpbrk(field(fields, next + 1), ".,") &&
        is_digits(field(fields, next + 2), 2) &&
        stat_line_parse_decimal(field(fields, next + 2), STAT_VALUE_DECIMALS - 2, &fraction)) {
        fields->has_split_decimals = percent + fraction <= STAT_ALWAYS_RUNNING;
        percent += fields->has_split_decimals ? fraction : 0;
    }
    /* The two clocks are read apart, so the share can pass 100 by a little. */
    reading->running_percent =
        percent < STAT_ALWAYS_RUNNING ? (uint64_t)percent : STAT_ALWAYS_RUNNING;
    return percent <= (uint128)2 * STAT_ALWAYS_RUNNING;
}

static bool parse_from_event(struct fields *fields, size_t next, struct stat_reading *reading)
{
    char separator = fields->separator;

    do {
        if (!append_name(reading->event, sizeof(reading->event), separator,
                         field(fields, next++))) {
            return false;
        }
    } while (next < fields->count &&
             (has_open_terms(reading->event) ||
              (separator == ':' && isalpha((unsigned char)field(fields, next)[0])) ||
              (separator == ' ' && field(fields, next)[0] == '[')));

    const char *cgroup = field(fields, next);
    if (!looks_numeric(cgroup) && !is_variance(cgroup) &&
        !append_name(reading->cgroup, sizeof(reading->cgroup), separator, field(fields, next++))) {
        return false;
    }
    return parse_times(fields, next, reading);
}

bool stat_line_is_aggregate(const char *place)
{
    return fnmatch("[SN][0-9]*", place, 0) == 0 && !place[strspn(place, "SNDCLI0123456789-")];
}

static bool parse_place(const struct fields *fields, size_t *next, size_t last,
                        struct stat_reading *reading, struct error *error)
{
    const char *place = field(fields, *next);

    if (looks_like_value(place)) {
        return true;
    }
    ++*next;
    reading->is_thread = !stat_line_is_aggregate(place) && fnmatch("CPU[0-9]*", place, 0) != 0;
    if ((reading->is_thread && fnmatch("*-[0-9]*", place, 0) != 0) ||
        !append_name(reading->place, sizeof(reading->place), ' ', place)) {
        return failure(error, "'%.100s' stands before the count, and is no CPU, socket or thread",
                       place);
    }
    if (stat_line_is_aggregate(place) && *next < last) {
        reading->has_no_cpus = strcmp(field(fields, (*next)++), "0") == 0;
    }
    return true;
}

/* `last` is the field before the unit. */
static bool parse_up_to_value(const struct fields *fields, size_t last,
                              struct stat_reading *reading, struct error *error)
{
    const char *first = field(fields, 0);
    char joined[128];
    size_t next = 0;
    uint128 time_ns;

    /* The time has a decimal point in every locale. */
    if (last > 0 && (strchr(first, '.') || !fields->has_split_decimals) &&
        stat_line_parse_decimal(first, STAT_TIME_DECIMALS, &time_ns) && time_ns <= UINT64_MAX) {
        reading->is_timed = true;
        reading->time_ns = (uint64_t)time_ns;
    }
    next += reading->is_timed || strcmp(first, "summary") == 0;
    if (!parse_place(fields, &next, last, reading, error)) {
        return false;
    }
    if (next + 1 == last && fields->has_split_decimals && is_digits(field(fields, last), 2)) {
        (void)snprintf(joined, sizeof(joined), "%.100s.%.2s", field(fields, next),
                       field(fields, last));
        return stat_line_parse_value(joined, reading, error);
    }
    if (next != last) {
        return failure(error, "the count has %zu fields before it that perf does not write",
                       last - next);
    }
    return stat_line_parse_value(field(fields, last), reading, error);
}

/* As when a workload's output with no newline runs into a line. */
static bool ends_like_a_reading(const struct fields *fields)
{
    for (size_t i = 2; i + 2 < fields->count; i++) {
        const char *percent = fields->items[i + 2];
        uint64_t running_ns;

        if (stat_line_is_unit(fields->items[i - 1]) &&
            isalpha((unsigned char)fields->items[i][0]) &&
            text_parse_u64(fields->items[i + 1], &running_ns) && looks_numeric(percent) &&
            fnmatch("*[.,][0-9][0-9]", percent, 0) == 0) {
            return true;
        }
    }
    return false;
}

enum stat_line_kind stat_line_parse_csv(const char *line, char separator,
                                        struct stat_reading *reading, struct error *error)
{
    struct fields fields;

    fields.separator = separator;
    fields.has_split_decimals = false;
    split(line, &fields);

    size_t event = find_event(&fields);
    if (event == 0 && ends_like_a_reading(&fields)) {
        error_set(error, ERROR_FAILED,
                  "the count is not a number; other output may have run into it");
        return STAT_LINE_DAMAGED;
    }
    if (event == 0) {
        return STAT_LINE_NOISE;
    }
    *reading = (struct stat_reading){0};

    const char *unit = fields.items[event - 1];
    bool is_prose = separator == ' ' || separator == ':';
    bool has_tail = parse_from_event(&fields, event, reading);
    bool has_head = parse_up_to_value(&fields, event - 2, reading, error);
    if (has_head && has_tail && (stat_line_is_unit(unit) || !is_prose) &&
        append_name(reading->unit, sizeof(reading->unit), ' ', unit)) {
        return STAT_LINE_READING;
    }
    if (!stat_line_is_unit(unit) ||
        (!has_tail && (!has_head || is_prose || strchr(reading->event, ' ')))) {
        return STAT_LINE_NOISE;
    }
    if (has_head) {
        error_set(error, ERROR_FAILED,
                  "no running time and percentage follow the event '%.100s'; the line may be cut "
                  "short, or its numbers reformatted",
                  reading->event);
    }
    return STAT_LINE_DAMAGED;
}
