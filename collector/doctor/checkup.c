#include "collector/doctor/checkup.h"

__attribute__((format(printf, 2, 0))) static const char *
keep_text(struct checkup *checkup, const char *format, va_list arguments)
{
    CLEANUP(buffer_release) struct buffer text = {0};

    buffer_vprintf(&text, format, arguments);
    const char *kept = text.failed ? NULL : arena_strdup(&checkup->text, buffer_text(&text));
    checkup->failed |= !kept;
    return kept;
}

void checkup_add(struct checkup *checkup, const char *name, enum check_state state,
                 const char *format, ...)
{
    struct check check = {.name = arena_strdup(&checkup->text, name), .state = state};
    va_list arguments;

    va_start(arguments, format);
    check.finding = keep_text(checkup, format, arguments);
    va_end(arguments);
    checkup->failed |= !check.name || !ARRAY_PUSH(&checkup->checks, check);
}

void checkup_add_remedy(struct checkup *checkup, const char *format, ...)
{
    va_list arguments;

    if (!checkup->failed) {
        va_start(arguments, format);
        checkup->checks.items[checkup->checks.count - 1].remedy =
            keep_text(checkup, format, arguments);
        va_end(arguments);
    }
}

enum check_state checkup_worst(const struct checkup *checkup)
{
    enum check_state worst = CHECK_OK;

    for (size_t i = 0; i < checkup->checks.count; i++) {
        enum check_state state = checkup->checks.items[i].state;

        worst = state > worst ? state : worst;
    }
    return worst;
}

void checkup_release(struct checkup *checkup)
{
    free(checkup->checks.items);
    arena_release(&checkup->text);
}
