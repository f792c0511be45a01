#include "common/metrics/count_name.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* How much of the text can be a model's name within a name that perf accepts. */
static size_t model_length(const char *text)
{
    size_t length = 0;

    while (isalnum((unsigned char)text[length]) || text[length] == '_' || text[length] == '-') {
        length++;
    }
    return length;
}

void count_name_append(struct buffer *out, const char *label, const char *model, size_t group)
{
    size_t length = model_length(model);
    bool is_plain = !model[length] && length < COUNT_NAME_MODEL_LIMIT;

    buffer_printf(out, "%s:%s.g%zu", label, is_plain ? model : "", group);
}

bool count_name_take_tag(char *name, struct count_tag *tag)
{
    for (char *colon = strchr(name, ':'); colon; colon = strchr(colon + 1, ':')) {
        size_t length = model_length(colon + 1);
        char *mark = colon + 1 + length;
        char *end;

        if (length >= sizeof(tag->model) || mark[0] != '.' || mark[1] != 'g' ||
            !isdigit((unsigned char)mark[2])) {
            continue;
        }
        tag->group = strtoull(mark + 2, &end, 10);
        if (tag->group >= COUNT_NAME_GROUP_LIMIT) {
            continue;
        }
        memcpy(tag->model, colon + 1, length);
        tag->model[length] = '\0';
        /* Where perf may count only user space, it appends a u with no colon before it. */
        colon += isalpha((unsigned char)*end) ? 1 : 0;
        memmove(colon, end, strlen(end) + 1);
        return true;
    }
    return false;
}
