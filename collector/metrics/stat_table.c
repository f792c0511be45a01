/*
 *     [time] [place [cpus]] count [unit] event [[box]] [cgroup] [# metric] [( +- 1% )] [(50.00%)]
 *
 * Older versions put the unit after the event, as "(msec)", and the share of time as "[50.00%]".
 */
#include "collector/metrics/stat_table.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "common/util/text.h"

#define DIGITS "0123456789"

enum {
    NUMBER_LIMIT = 64, /* bytes */
    GROUP_DIGITS = 3,
    SHARE_STEPS = 10000, /* a share of time is printed in hundredths of a percent */
};

/* Drops colours. Locales group digits with the odd spaces, and web pages pad with them. */
static void copy_plainly(const char *line, char *out)
{
    static const struct {
        const char *from;
        char to;
    } plainer[] = {{"\u00a0", ' '}, {"\u202f", ' '}, {"\u2009", ' '},
                   {"\xa0", ' '},   {"\t", ' '},     {"\u2019", '\''}};

    while (*line) {
        size_t i = 0;

        while (i < LENGTH_OF(plainer) && !text_starts_with(line, plainer[i].from)) {
            i++;
        }
        if (i < LENGTH_OF(plainer)) {
            *out++ = plainer[i].to;
            line += strlen(plainer[i].from);
        } else if (text_starts_with(line, "\033[")) {
            line += 2 + strspn(line + 2, DIGITS ";");
            line += *line != '\0';
        } else {
            *out++ = *line++;
        }
    }
    *out = '\0';
}

static const char *skip_spaces(const char *text)
{
    return text + strspn(text, " ");
}

static const char *next_word(const char *text)
{
    return skip_spaces(text + strcspn(text, " "));
}

static bool copy_text(char *out, size_t size, const char *text, size_t length)
{
    (void)snprintf(out, size, "%.*s", (int)length, text);
    return length < size;
}

static bool copy_word(char *out, size_t size, const char *text)
{
    return copy_text(out, size, text, strcspn(text, " "));
}

static bool word_matches(const char *text, const char *pattern)
{
    char word[STAT_NAME_LIMIT];

    return copy_word(word, sizeof(word), text) && fnmatch(pattern, word, 0) == 0;
}

static bool is_count(const char *text)
{
    return text_starts_with(text, "<not ") ||
           (isdigit((unsigned char)*text) && strchr(" ", text[strspn(text, DIGITS ".,'")]));
}

/* A count goes on over single spaces, where those group its digits. */
static size_t count_length(const char *text)
{
    if (*text == '<') {
        return strcspn(text, ">") + (strchr(text, '>') != NULL);
    }
    size_t length = strcspn(text, " ");
    while (text[length] && is_count(text + length + 1) &&
           strspn(text + length + 1, DIGITS) == GROUP_DIGITS) {
        length += 1 + strcspn(text + length + 1, " ");
    }
    return length;
}

static bool note_decimal_mark(struct stat_table *table, char mark, bool is_certain,
                              struct error *error)
{
    if (table->decimal_mark && table->decimal_mark != mark) {
        return failure(error, "some numbers up to here imply a decimal point, and others a decimal "
                              "comma; use the table as perf wrote it, or perf stat -x';'");
    }
    table->decimal_mark = mark;
    table->is_mark_certain |= is_certain;
    return true;
}

/* Copies the digits before the decimal mark. India's locales have groups of two before the last. */
static const char *take_whole_part(const char *text, char *digits, char *separator, size_t *groups)
{
    size_t length = strspn(text, DIGITS);
    bool may_be_grouped = length <= GROUP_DIGITS && *text != '0';

    for (;; ++*groups) {
        memcpy(digits, text, length);
        digits += length;
        text += length;
        if (!may_be_grouped || !*text || (*separator && *text != *separator)) {
            return text;
        }
        length = strspn(text + 1, DIGITS);
        if (length != GROUP_DIGITS && (length != 2 || text[length + 1] != *text)) {
            return text;
        }
        *separator = *text++;
    }
}

static bool parse_count(struct stat_table *table, const char *text, struct stat_reading *reading,
                        struct error *error)
{
    char plain[NUMBER_LIMIT] = "";
    char separator = 0;
    size_t groups = 0;

    if (*text == '<') {
        return stat_line_parse_value(text, reading, error);
    }
    const char *fraction = take_whole_part(text, plain, &separator, &groups);
    size_t decimals = *fraction ? strlen(fraction + 1) : 0;
    memcpy(plain + strlen(plain), fraction, strlen(fraction) + 1);
    if ((*fraction && (*fraction == separator || (decimals != 2 && decimals != 6))) ||
        !stat_line_parse_decimal(plain, STAT_VALUE_DECIMALS, &reading->millionths)) {
        return failure(error, "the count '%s' is not a number as perf writes them", text);
    }
    reading->is_supported = true;
    reading->is_counted = true;
    if (*fraction) {
        return note_decimal_mark(table, *fraction, true, error);
    }
    return (separator != '.' && separator != ',') ||
           note_decimal_mark(table, separator == '.' ? ',' : '.', groups > 1, error);
}

/* A thread is NAME-TID, and its name can hold spaces and numbers. NULL if the row has none. */
static const char *after_thread(const char *text)
{
    for (; *text; text = next_word(text)) {
        if (word_matches(text, "*-[0-9]*") && is_count(next_word(text))) {
            return next_word(text);
        }
    }
    return NULL;
}

/* Returns what follows the place, if there is one. */
static const char *take_place(const char *text, struct stat_reading *reading)
{
    if (copy_word(reading->place, sizeof(reading->place), text)) {
        if (stat_line_is_aggregate(reading->place)) {
            reading->has_no_cpus = word_matches(next_word(text), "0");
            return next_word(next_word(text));
        }
        if (word_matches(text, "CPU[0-9]*")) {
            return next_word(text);
        }
    }
    const char *rest = after_thread(text);
    reading->is_thread = rest != NULL;
    rest = rest ? rest : text;
    return copy_text(reading->place, sizeof(reading->place), text, (size_t)(rest - text)) ? rest
                                                                                          : text;
}

/* `text` follows the count. A unit stands one space after that; with none, its column is blank. */
static bool parse_names(const char *text, struct stat_reading *reading)
{
    const char *word = skip_spaces(text);
    bool may_have_unit = *next_word(word) && !strchr("([", *next_word(word));

    if (may_have_unit && copy_word(reading->unit, sizeof(reading->unit), word) &&
        (word == text + 1 || stat_line_is_unit(reading->unit))) {
        word = next_word(word);
    } else {
        reading->unit[0] = '\0';
    }
    const char *last = word_matches(next_word(word), "\\[*]") ? next_word(word) : word;
    if (!*word || is_count(word) ||
        !copy_text(reading->event, sizeof(reading->event), word,
                   (size_t)(last - word) + strcspn(last, " "))) {
        return false;
    }
    word = next_word(last);
    if (word_matches(word, "(*)")) {
        (void)copy_text(reading->unit, sizeof(reading->unit), word + 1, strcspn(word + 1, ")"));
        word = next_word(word);
    }
    return copy_word(reading->cgroup, sizeof(reading->cgroup), word) && !*next_word(word);
}

/* The table gives no running time, so a nominal one carries the share. */
static void take_share(const char *line, struct stat_reading *reading)
{
    const char *end = strrchr(line, '%');
    const char *start = end;
    char number[NUMBER_LIMIT];
    uint128 percent;

    reading->running_percent = STAT_ALWAYS_RUNNING;
    if (!end || (end[1] != ')' && end[1] != ']')) {
        return;
    }
    while (start > line && strchr(DIGITS ".,", start[-1])) {
        start--;
    }
    if (copy_text(number, sizeof(number), start, (size_t)(end - start)) &&
        stat_line_parse_decimal(number, STAT_VALUE_DECIMALS, &percent) &&
        percent < STAT_ALWAYS_RUNNING) {
        reading->running_percent = (uint64_t)percent;
        reading->running_ns = max_u64(1, (uint64_t)(percent * SHARE_STEPS / STAT_ALWAYS_RUNNING));
    }
}

static void cut_off_remarks(char *line)
{
    for (const char *word = skip_spaces(line); *word; word = next_word(word)) {
        if (word_matches(word, "#") || word_matches(word, "[([]*%[])]") ||
            word_matches(word, "[([]") || text_starts_with(word, "(scaled ")) {
            line[word - line] = '\0';
            return;
        }
    }
}

/*
 * Generous, so that a mangled count is reported. A group of metrics, such as TopdownL1, has none.
 */
static bool holds_count(const char *text)
{
    for (; *text; text = next_word(text)) {
        bool precedes_name = isalpha((unsigned char)*next_word(text));

        if (word_matches(text, "[0-9<]*") || (word_matches(text, "*[0-9]") && precedes_name)) {
            return true;
        }
    }
    return false;
}

static enum stat_line_kind parse_row(struct stat_table *table, char *row,
                                     struct stat_reading *reading, struct error *error)
{
    char count[NUMBER_LIMIT];

    take_share(row, reading);
    cut_off_remarks(row);

    const char *text = take_place(skip_spaces(row), reading);
    if (!holds_count(text)) {
        return STAT_LINE_NOISE;
    }
    size_t length = count_length(text);
    if (!is_count(text) || !copy_text(count, sizeof(count), text, length) ||
        !parse_names(text + length, reading)) {
        error_set(error, ERROR_FAILED,
                  "'%.100s' is not a count and its event; the table may be edited, mixed with "
                  "other output, or made with --metric-only",
                  text);
        return STAT_LINE_DAMAGED;
    }
    /* The TSC's running time gives the clock rate, which a nominal one would falsify. */
    if (strcasestr(reading->event, "msr/tsc")) {
        reading->running_ns = 0;
    }
    table->has_summed_rows |= reading->place[0] || reading->cgroup[0];
    return parse_count(table, count, reading, error) ? STAT_LINE_READING : STAT_LINE_DAMAGED;
}

static bool parse_seconds(const char *text, uint64_t *ns)
{
    char word[NUMBER_LIMIT];
    uint128 value;

    if (!copy_word(word, sizeof(word), text) ||
        !stat_line_parse_decimal(word, STAT_TIME_DECIMALS, &value) || value > UINT64_MAX) {
        return false;
    }
    *ns = (uint64_t)value;
    return true;
}

/* The time has a point and nine decimals in every locale. A workload's output may precede it. */
static enum stat_line_kind parse_interval_row(struct stat_table *table, char *line,
                                              struct stat_reading *reading, struct error *error)
{
    for (const char *word = skip_spaces(line); *word; word = next_word(word)) {
        if (word_matches(word, "*.?????????") && parse_seconds(word, &reading->time_ns)) {
            reading->is_timed = true;
            return parse_row(table, line + (next_word(word) - line), reading, error);
        }
    }
    return STAT_LINE_NOISE;
}

static enum stat_line_kind parse_closing_line(struct stat_table *table, const char *line,
                                              struct stat_reading *reading, struct error *error)
{
    char mark = line[strspn(line, DIGITS)];

    if (!parse_seconds(line, &reading->time_ns)) {
        error_set(error, ERROR_FAILED, "the elapsed time is not a number as perf writes them");
        return STAT_LINE_DAMAGED;
    }
    if (mark != ' ' && !note_decimal_mark(table, mark, true, error)) {
        return STAT_LINE_DAMAGED;
    }
    *table = (struct stat_table){0};
    return STAT_LINE_ELAPSED;
}

static enum stat_line_kind enter(struct stat_table *table, enum stat_table_part part,
                                 struct error *error)
{
    /* The heading of intervals is repeated, and --summary has one of its own. */
    if (table->part == STAT_TABLE_INTERVALS) {
        table->part = part;
        return STAT_LINE_NOISE;
    }
    if (!stat_table_leave(table, false, error)) {
        return STAT_LINE_DAMAGED;
    }
    table->part = part;
    return STAT_LINE_HEADING;
}

enum stat_line_kind stat_table_parse_line(struct stat_table *table, const char *line,
                                          struct stat_reading *reading, struct error *error)
{
    char copy[STAT_LINE_LIMIT];

    if (!table->part && !strstr(line, "Performance") && !strstr(line, "time")) {
        return STAT_LINE_NOISE;
    }
    copy_plainly(line, copy);
    *reading = (struct stat_reading){0};

    const char *text = skip_spaces(copy);
    bool closes = strstr(text, " seconds time elapsed") != NULL;
    if (strstr(text, "Performance counter stats for ")) {
        return enter(table, STAT_TABLE_TOTALS, error);
    }
    if (fnmatch("*# *time *counts *events*", text, 0) == 0) {
        return enter(table, STAT_TABLE_INTERVALS, error);
    }
    if (closes && table->part) {
        return parse_closing_line(table, text, reading, error);
    }
    if (closes && is_count(text)) {
        error_set(error, ERROR_FAILED,
                  "a table ends here whose heading, 'Performance counter stats for', is missing");
        return STAT_LINE_DAMAGED;
    }
    if (table->part == STAT_TABLE_TOTALS && text_starts_with(text, "# Table of individual")) {
        table->part = STAT_TABLE_RUN_TIMES;
    }
    if (table->part == STAT_TABLE_INTERVALS) {
        return parse_interval_row(table, copy, reading, error);
    }
    return table->part == STAT_TABLE_TOTALS && *text != '#' ? parse_row(table, copy, reading, error)
                                                            : STAT_LINE_NOISE;
}

bool stat_table_leave(struct stat_table *table, bool ends_mid_line, struct error *error)
{
    struct stat_table left = *table;

    *table = (struct stat_table){0};
    if (left.part != STAT_TABLE_TOTALS) {
        return true;
    }
    if (left.has_summed_rows || ends_mid_line) {
        return failure(error, "the table is cut short: it has no line of 'seconds time elapsed'");
    }
    return !left.decimal_mark || left.is_mark_certain ||
           failure(error,
                   "the table has no line of 'seconds time elapsed', and nothing else shows "
                   "whether '%c' groups thousands or marks decimals",
                   left.decimal_mark == '.' ? ',' : '.');
}
