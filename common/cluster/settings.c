#include "common/cluster/settings.h"

#include <string.h>

#include "common/util/cursor.h"
#include "common/util/text.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define BLANKS " \t\r"

static char *trim(char *text)
{
    size_t length = strlen(text);

    while (length > 0 && strchr(BLANKS, text[length - 1])) {
        text[--length] = '\0';
    }
    return text + strspn(text, BLANKS);
}

/* Z85 uses both '#' and '=', so no comment follows a value, and the first '=' divides the line. */
static bool add_line(struct settings *settings, char *line, struct setting setting,
                     struct error *error)
{
    if (setting.line == 1 && text_starts_with(line, BYTE_ORDER_MARK)) {
        line += strlen(BYTE_ORDER_MARK);
    }
    line = trim(line);
    if (line[0] == '\0' || line[0] == '#') {
        return true;
    }
    char *equals = strchr(line, '=');
    if (!equals || equals == line) {
        return failure(error, "line %zu: expected NAME = VALUE", setting.line);
    }
    *equals = '\0';
    setting.name = trim(line);
    setting.value = trim(equals + 1);
    return ARRAY_PUSH(&settings->list, setting) || failure_memory(error);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const struct setting *)a)->name, ((const struct setting *)b)->name);
}

static int compare_names_then_lines(const void *a, const void *b)
{
    int order = compare_names(a, b);

    return order
               ? order
               : compare_u64(((const struct setting *)a)->line, ((const struct setting *)b)->line);
}

static bool refuse_repeats(const struct settings *settings, struct error *error)
{
    for (size_t i = 1; i < settings->list.count; i++) {
        const struct setting *earlier = &settings->list.items[i - 1];
        const struct setting *later = &settings->list.items[i];

        if (compare_names(earlier, later) == 0) {
            return failure(error, "line %zu: %.100s is already set on line %zu", later->line,
                           later->name, earlier->line);
        }
    }
    return true;
}

bool settings_parse(const void *text, size_t size, struct settings *settings, struct error *error)
{
    struct cursor cursor = cursor_over(text, size);

    for (size_t number = 1; cursor_left(&cursor) > 0; number++) {
        struct setting setting = {.line = number, .start = cursor.position};
        size_t length;
        const char *line = cursor_until(&cursor, '\n', &length);

        setting.end = cursor.position;
        if (memchr(line, '\0', length)) {
            return failure(error, "line %zu: not text", number);
        }
        char *copy = arena_strndup(&settings->text, line, length);
        if (!copy) {
            return failure_memory(error);
        }
        if (!add_line(settings, copy, setting, error)) {
            return false;
        }
    }
    ARRAY_SORT(&settings->list, compare_names_then_lines);
    return refuse_repeats(settings, error);
}

const struct setting *settings_find(const struct settings *settings, const char *name)
{
    if (settings->list.count == 0) {
        return NULL;
    }
    return bsearch(&(struct setting){.name = name}, settings->list.items, settings->list.count,
                   sizeof(struct setting), compare_names);
}

void settings_release(struct settings *settings)
{
    free(settings->list.items);
    arena_release(&settings->text);
    *settings = (struct settings){0};
}

bool settings_edit(struct buffer *text, const char *name, const char *value, struct error *error)
{
    CLEANUP(settings_release) struct settings settings = {0};
    CLEANUP(buffer_release) struct buffer edited = {0};

    if (!settings_parse(text->bytes, text->size, &settings, error)) {
        return false;
    }
    const char *original = buffer_text(text);
    const struct setting *old = settings_find(&settings, name);
    size_t start = old ? old->start : text->size;
    size_t end = old ? old->end : text->size;

    buffer_append(&edited, original, start);
    if (value) {
        bool line_is_open = start > 0 && original[start - 1] != '\n';

        buffer_printf(&edited, "%s%s = %s\n", line_is_open ? "\n" : "", name, value);
    }
    buffer_append(&edited, original + end, text->size - end);
    if (!buffer_check(&edited, error)) {
        return false;
    }
    buffer_release(text);
    *text = edited;
    edited = (struct buffer){0};
    return true;
}
