#include "reporter/hunt/suppressions.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#include "common/util/file.h"
#include "common/util/text.h"

/* A former name that less than this part of a finding had does not hide all the rest. */
enum {
    FORMER_PARTS = 10
};

#define NO_BREAK_SPACE "\xc2\xa0"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Text pasted from a page or a chat may have these for spaces. */
static void replace_hard_spaces(char *text)
{
    char *out = text;

    while (*text) {
        if (text_starts_with(text, NO_BREAK_SPACE)) {
            *out++ = ' ';
            text += strlen(NO_BREAK_SPACE);
        } else {
            *out++ = *text++;
        }
    }
    *out = '\0';
}

static char *trim(char *text)
{
    size_t length = strlen(text);

    while (length > 0 && isspace((unsigned char)text[length - 1])) {
        text[--length] = '\0';
    }
    return text + strspn(text, " \t");
}

/* Ends `text` at a mark that starts a word, and returns what followed it, or NULL. Within a word a
 * mark is part of a name, as in {lambda()#1} and stdout@GLIBC_2.2.5. */
static char *cut_at_mark(char *text, char mark)
{
    for (char *found = strchr(text, mark); found; found = strchr(found + 1, mark)) {
        if (found == text || isblank((unsigned char)found[-1])) {
            *found = '\0';
            return trim(found + 1);
        }
    }
    return NULL;
}

static bool starts_with_id(const char *text)
{
    size_t digits = strspn(text, "0123456789abcdefABCDEF");

    return digits == FINDING_ID_DIGITS && (!text[digits] || isblank((unsigned char)text[digits]));
}

static bool is_utf8(const char *text)
{
    while (*text) {
        uint32_t code_point;
        size_t length = text_decode_utf8(text, &code_point);

        if (length == 0) {
            return false;
        }
        text += length;
    }
    return true;
}

/* Cuts `line` up in place. */
static bool parse_rule(struct suppressions *suppressions, const char *name, size_t number,
                       char *line, struct error *error)
{
    const char *comment = cut_at_mark(line, '#');
    struct suppression rule = {0};

    line = trim(line);
    if (!*line) {
        return true;
    }
    if (!is_utf8(line)) {
        return failure(error, "%s:%zu: not UTF-8 text; save the file as UTF-8", name, number);
    }
    if (starts_with_id(line)) {
        const char *rest = trim(line + FINDING_ID_DIGITS);

        comment = comment ? comment : rest;
        line[FINDING_ID_DIGITS] = '\0';
        rule.id = line;
    } else {
        rule.dso = cut_at_mark(line, '@');
        rule.object = trim(line);
        if (!*rule.object || (rule.dso && !*rule.dso)) {
            return failure(error, "%s:%zu: expected an id, OBJECT or OBJECT @ BINARY", name,
                           number);
        }
    }
    rule.place = arena_printf(&suppressions->text, "%s:%zu", name, number);
    rule.reason = comment && *comment
                      ? arena_printf(&suppressions->text, "%s:%zu: %s", name, number, comment)
                      : rule.place;
    return (rule.place && rule.reason && ARRAY_PUSH(&suppressions->rules, rule)) ||
           failure_memory(error);
}

bool suppressions_parse(struct suppressions *suppressions, const char *name, const char *text,
                        size_t size, struct error *error)
{
    if (memchr(text, '\0', size)) {
        return failure(error, "%s: holds NUL bytes, as UTF-16 does; save the file as UTF-8", name);
    }
    char *line = arena_strndup(&suppressions->text, text, size);
    if (!line) {
        return failure_memory(error);
    }
    replace_hard_spaces(line);
    line += text_starts_with(line, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    for (size_t number = 1; *line; number++) {
        char *end = line + strcspn(line, "\r\n");
        char *next = end + (text_starts_with(end, "\r\n") ? 2 : *end != '\0');

        *end = '\0';
        if (!parse_rule(suppressions, name, number, line, error)) {
            return false;
        }
        line = next;
    }
    return true;
}

bool suppressions_load(struct suppressions *suppressions, const char *path, struct error *error)
{
    CLEANUP(buffer_release) struct buffer contents = {0};

    return file_read(path, SUPPRESSIONS_LIMIT_BYTES, &contents, error) &&
           suppressions_parse(suppressions, path, buffer_text(&contents), contents.size, error);
}

/* Names such as [kernel.kallsyms] are not character classes: it takes * or ? to make a glob. */
static bool fits(const char *pattern, const char *name)
{
    return strcmp(pattern, name) == 0 || (strpbrk(pattern, "*?") && fnmatch(pattern, name, 0) == 0);
}

static bool accepts_name(const struct suppression *rule, const char *id, const char *object,
                         const char *dso)
{
    if (rule->id) {
        return strcasecmp(rule->id, id) == 0;
    }
    return fits(rule->object, object) && (!rule->dso || fits(rule->dso, dso));
}

static bool accepts(const struct suppression *rule, const struct finding *finding)
{
    for (size_t i = 0; i < finding->former_count; i++) {
        const struct former_name *former = &finding->formers[i];

        if (former->contention >= finding->contention / FORMER_PARTS &&
            accepts_name(rule, former->id.text, former->object, former->dso)) {
            return true;
        }
    }
    return accepts_name(rule, finding->id.text, finding->object, finding->dso);
}

void suppressions_apply(struct suppressions *suppressions, struct findings *findings)
{
    for (size_t r = 0; r < suppressions->rules.count; r++) {
        struct suppression *rule = &suppressions->rules.items[r];

        for (size_t i = 0; i < findings->count; i++) {
            struct finding *finding = &findings->items[i];

            if (accepts(rule, finding)) {
                rule->used = true;
                finding->suppressed_by =
                    finding->suppressed_by ? finding->suppressed_by : rule->reason;
            }
        }
    }
}

void suppressions_release(struct suppressions *suppressions)
{
    free(suppressions->rules.items);
    arena_release(&suppressions->text);
    *suppressions = (struct suppressions){0};
}
