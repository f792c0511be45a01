/* From options that were parsed back to the words that give them. */
#include <inttypes.h>

#include "cli/options.h"
#include "common/util/timestamp.h"

static bool push(string_list *words, const char *word)
{
    return word && ARRAY_PUSH(words, word);
}

static bool push_option(const struct option_spec *spec, const char *value, struct arena *arena,
                        string_list *words)
{
    if (value && value[0] == '-') {
        return push(words, arena_printf(arena, "--%s=%s", spec->name, value));
    }
    return push(words, arena_printf(arena, "--%s", spec->name)) && push(words, value);
}

static const char *format_time(uint64_t time_ns, struct arena *arena)
{
    if (time_ns % NS_PER_DAY == 0) {
        return arena_strdup(arena, timestamp_format_day(time_ns).text);
    }
    if (time_ns % NS_PER_SECOND == 0) {
        return arena_strdup(arena, timestamp_format(time_ns).text);
    }
    return arena_printf(arena, "%.19s.%09" PRIu64 "Z", timestamp_format(time_ns).text,
                        time_ns % NS_PER_SECOND);
}

static const char *format_number(enum option_kind kind, uint64_t number, struct arena *arena)
{
    if (kind == OPTION_TIME || kind == OPTION_START_TIME) {
        return format_time(number, arena);
    }
    return kind == OPTION_NUMBER ? arena_printf(arena, "%" PRIu64, number)
                                 : arena_printf(arena, "%.3fs", timestamp_seconds(number));
}

static bool push_field(const struct option_spec *spec, const void *field, struct arena *arena,
                       string_list *words)
{
    const string_list *list = field;
    const char *const *text = field;
    const uint64_t *number = field;
    bool pushed = true;

    switch (spec->kind) {
    case OPTION_FLAG:
        return !*(const bool *)field || push(words, arena_printf(arena, "--%s", spec->name));
    case OPTION_TEXT:
        return !*text || push_option(spec, *text, arena, words);
    case OPTION_LIST:
    case OPTION_PATTERNS:
        for (size_t i = 0; pushed && i < list->count; i++) {
            pushed = push_option(spec, list->items[i], arena, words);
        }
        return pushed;
    case OPTION_NUMBER:
    case OPTION_TIME:
    case OPTION_START_TIME:
    case OPTION_DURATION:
    case OPTION_TIME_LIMIT:
        return !*number ||
               push_option(spec, format_number(spec->kind, *number, arena), arena, words);
    default:
        return true;
    }
}

bool options_append_words(struct option_group group, struct arena *arena, string_list *words)
{
    for (const struct option_spec *spec = group.specs; spec->name; spec++) {
        if (!push_field(spec, (const char *)group.target + spec->offset, arena, words)) {
            return false;
        }
    }
    return true;
}
