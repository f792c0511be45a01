#include "collector/metrics/stat_scanner.h"

#include "common/util/text.h"

#define UTF8_MARK "\xef\xbb\xbf"

enum {
    USUAL_SEPARATORS = 3, /* these are always tried, as files get concatenated */
    DECIDING_VOTES = 16,
};

static const char separators[] = ";\t,|: #@^~!&*";

static int peek(struct cursor input)
{
    return cursor_u8(&input);
}

/* Consumes a byte; each of LF, CRLF and CR comes out as one LF. */
static int next_byte(struct stat_scanner *scanner)
{
    int byte = cursor_u8(&scanner->input);

    if (byte == '\r' && peek(scanner->input) == '\n') {
        cursor_skip(&scanner->input, 1);
    }
    byte = byte == '\r' ? '\n' : byte;
    scanner->lines_ended += byte == '\n';
    return byte;
}

/* Keeps the start of a line that is too long, and returns false. */
static bool read_line(struct stat_scanner *scanner)
{
    size_t length = 0;
    bool fits = true;

    while (cursor_left(&scanner->input) > 0) {
        int byte = next_byte(scanner);

        scanner->is_mid_line = byte != '\n';
        if (byte == '\n') {
            break;
        }
        fits = length + 1 < sizeof(scanner->text);
        if (fits) {
            scanner->text[length++] = (char)(byte ? byte : '?');
        }
    }
    scanner->text[length] = '\0';
    return fits;
}

/* Moves to the brace, if an object is next. */
static bool find_object(struct stat_scanner *scanner)
{
    struct cursor ahead = scanner->input;
    const char *padding = scanner->in_json_array ? " \t[," : " \t[";

    while (peek(ahead) && strchr(padding, peek(ahead))) {
        cursor_skip(&ahead, 1);
    }
    scanner->in_json_array = peek(ahead) == '{';
    if (scanner->in_json_array) {
        scanner->input = ahead;
    }
    return scanner->in_json_array;
}

/* perf's objects are flat. One goes on past its line only if that holds nothing but the brace. */
static void read_object(struct stat_scanner *scanner)
{
    bool in_string = false;
    bool is_escaped = false;
    bool spans_lines = false;
    size_t length = 0;

    while (cursor_left(&scanner->input) > 0 && length + 1 < sizeof(scanner->text)) {
        int byte = next_byte(scanner);

        spans_lines |= byte == '\n' && length == 1 && strchr(" \t\"", peek(scanner->input));
        if (byte == '\n' && !spans_lines) {
            break;
        }
        scanner->text[length++] = (char)(byte ? byte : '?');
        if (byte == '}' && !in_string) {
            break;
        }
        in_string ^= byte == '"' && !is_escaped;
        is_escaped = byte == '\\' && !is_escaped;
    }
    scanner->text[length] = '\0';
}

static enum stat_line_kind parse_csv(struct stat_scanner *scanner, struct error *error)
{
    enum stat_line_kind kind =
        stat_line_parse_csv(scanner->text, scanner->separator, &scanner->reading, error);

    for (size_t i = 0; i < USUAL_SEPARATORS && kind == STAT_LINE_NOISE; i++) {
        if (separators[i] != scanner->separator && strchr(scanner->text, separators[i])) {
            kind = stat_line_parse_csv(scanner->text, separators[i], &scanner->reading, error);
        }
    }
    if (kind == STAT_LINE_NOISE && strstr(scanner->text, "\"counter-value\"")) {
        error_set(error, ERROR_FAILED, "other output has run into perf's JSON");
        return STAT_LINE_DAMAGED;
    }
    return kind;
}

/* Too long to parse: an error only if it could have been a reading. */
static enum stat_line_kind parse_long_line(const struct stat_scanner *scanner, struct error *error)
{
    if (!strchr(scanner->text, scanner->separator) || !strchr("0123456789<", scanner->text[0])) {
        return STAT_LINE_NOISE;
    }
    error_set(error, ERROR_FAILED, "it is longer than %d bytes", STAT_LINE_LIMIT - 1);
    return STAT_LINE_DAMAGED;
}

static enum stat_line_kind parse_line(struct stat_scanner *scanner, struct error *error)
{
    enum stat_line_kind kind =
        stat_table_parse_line(&scanner->table, scanner->text, &scanner->reading, error);
    bool may_be_csv = kind == STAT_LINE_NOISE && !scanner->table.part && scanner->text[0] != '#';

    return may_be_csv ? parse_csv(scanner, error) : kind;
}

enum stat_item stat_scanner_next(struct stat_scanner *scanner, struct error *error)
{
    static const enum stat_item items[] = {
        [STAT_LINE_READING] = STAT_ITEM_READING,
        [STAT_LINE_DAMAGED] = STAT_ITEM_DAMAGE,
        [STAT_LINE_HEADING] = STAT_ITEM_NEW_RUN,
        [STAT_LINE_ELAPSED] = STAT_ITEM_ELAPSED,
    };

    while (cursor_left(&scanner->input) > 0) {
        enum stat_line_kind kind = STAT_LINE_NOISE;

        scanner->line_number = scanner->lines_ended + 1;
        if (find_object(scanner)) {
            read_object(scanner);
            kind = stat_line_parse_json(scanner->text, &scanner->reading, error);
        } else if (!read_line(scanner)) {
            kind = parse_long_line(scanner, error);
        } else if (text_starts_with(scanner->text, STAT_FACT_PREFIX)) {
            return STAT_ITEM_FACT;
        } else if (text_starts_with(scanner->text + (scanner->text[0] == '"'), "# started on")) {
            return stat_table_leave(&scanner->table, false, error) ? STAT_ITEM_NEW_RUN
                                                                   : STAT_ITEM_DAMAGE;
        } else {
            kind = parse_line(scanner, error);
        }
        if (kind != STAT_LINE_NOISE) {
            return items[kind];
        }
    }
    return stat_table_leave(&scanner->table, scanner->is_mid_line, error) ? STAT_ITEM_END
                                                                          : STAT_ITEM_DAMAGE;
}

static char elect_separator(struct stat_scanner *scanner)
{
    size_t votes[sizeof(separators)] = {0};
    size_t best = 0;
    struct error ignored;

    while (cursor_left(&scanner->input) > 0 && votes[best] < DECIDING_VOTES) {
        if (!read_line(scanner)) {
            continue;
        }
        if (strstr(scanner->text, "\"counter-value\"")) {
            break;
        }
        for (size_t i = 0; separators[i]; i++) {
            votes[i] += strchr(scanner->text, separators[i]) &&
                        stat_line_parse_csv(scanner->text, separators[i], &scanner->reading,
                                            &ignored) == STAT_LINE_READING;
            best = votes[i] > votes[best] ? i : best;
        }
    }
    return separators[best];
}

void stat_scanner_start(struct stat_scanner *scanner, const void *bytes, size_t size)
{
    struct cursor input = cursor_over(bytes, size);
    const uint8_t *mark = cursor_bytes(&input, strlen(UTF8_MARK));

    if (!mark || memcmp(mark, UTF8_MARK, strlen(UTF8_MARK)) != 0) {
        input = cursor_over(bytes, size);
    }
    *scanner = (struct stat_scanner){.input = input};
    scanner->separator = elect_separator(scanner);
    scanner->input = input;
    scanner->lines_ended = 0;
}
