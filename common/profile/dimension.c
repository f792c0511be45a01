#include "common/profile/dimension.h"

#include <string.h>

#include "common/util/buffer.h"

const char *dimension_name(uint64_t dimension)
{
    static const char *const names[] = {
        "host",  "pid",   "tid",   "cpu",  "srcline", "weight",
        "daddr", "stack", "iaddr", "phys", "type",    "service",
    };

    for (size_t i = 0; i < LENGTH_OF(names); i++) {
        if (dimension & UINT64_C(1) << i) {
            return names[i];
        }
    }
    return "";
}

static bool is_word(const char *text, size_t length, const char *word)
{
    return strlen(word) == length && strncmp(text, word, length) == 0;
}

static uint64_t find_dimension(const char *text, size_t length)
{
    static const struct {
        const char *name;
        uint64_t dimensions;
    } aliases[] = {
        {"pid", DIMENSION_PID | DIMENSION_TID}, /* perf's sort key pid means the thread */
        {"tgid", DIMENSION_PID},
        {"all", DIMENSION_ALL},
        {"label", DIMENSION_HOST},
        {"callchain", DIMENSION_STACK},
        {"symbol_daddr", DIMENSION_DATA_ADDRESS},
        {"typeoff", DIMENSION_TYPE},
        {"symbol_iaddr", DIMENSION_CODE_ADDRESS},
    };

    for (size_t i = 0; i < LENGTH_OF(aliases); i++) {
        if (is_word(text, length, aliases[i].name)) {
            return aliases[i].dimensions;
        }
    }
    for (uint64_t bit = 1; bit & DIMENSION_ALL; bit <<= 1) {
        if (is_word(text, length, dimension_name(bit))) {
            return bit;
        }
    }
    return 0;
}

bool dimension_parse_list(const char *list, uint64_t *dimensions, struct error *error)
{
    *dimensions = 0;
    while (*list) {
        size_t length = strcspn(list, ",");
        uint64_t found = find_dimension(list, length);

        if (!found) {
            CLEANUP(buffer_release) struct buffer names = {0};

            for (uint64_t bit = 1; bit & DIMENSION_ALL; bit <<= 1) {
                buffer_printf(&names, "%s, ", dimension_name(bit));
            }
            return failure_usage(error, "unknown dimension '%.*s'; the dimensions are: %sall",
                                 (int)length, list, buffer_text(&names));
        }
        *dimensions |= found;
        list += length + (list[length] ? 1 : 0);
    }
    return true;
}
