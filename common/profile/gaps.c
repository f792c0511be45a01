#include "common/profile/gaps.h"

#include "common/util/buffer.h"

bool gaps_add(struct gaps *gaps, struct error *error, const char *format, ...)
{
    CLEANUP(buffer_release) struct buffer line = {0};
    va_list arguments;

    va_start(arguments, format);
    buffer_vprintf(&line, format, arguments);
    va_end(arguments);

    const char *copy = line.failed ? NULL : arena_strdup(&gaps->text, buffer_text(&line));
    return (copy && ARRAY_PUSH(&gaps->lines, copy)) || failure_memory(error);
}

void gaps_sort(struct gaps *gaps)
{
    string_list_sort_unique(&gaps->lines);
}

void gaps_release(struct gaps *gaps)
{
    free(gaps->lines.items);
    arena_release(&gaps->text);
    *gaps = (struct gaps){0};
}
