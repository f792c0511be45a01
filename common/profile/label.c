#include "common/profile/label.h"

#include <string.h>

size_t label_name_length(const char *label)
{
    return strcspn(label, "=");
}

bool labels_validate(const string_list *labels, const char *option, struct error *error)
{
    for (size_t i = 0; i < labels->count; i++) {
        const char *label = labels->items[i];
        size_t name_length = label_name_length(label);

        if (name_length == 0 || label[name_length] != '=') {
            return failure_usage(error, "%s takes NAME=VALUE, not '%s'", option, label);
        }
    }
    return true;
}

bool labels_have_same_name(const char *a, const char *b)
{
    return strncmp(a, b, label_name_length(a) + 1) == 0;
}
