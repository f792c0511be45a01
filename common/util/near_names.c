#include "common/util/near_names.h"

#include <string.h>

#include "common/util/buffer.h"

enum {
    SUGGESTED = 8,
    QUOTED_BYTES = 100,
};

struct candidate {
    const char *name;
    double likeness;
};

/* The part of their pairs of adjacent letters that the two have in common. */
static double likeness(const char *wanted, const char *name)
{
    size_t length = strnlen(wanted, QUOTED_BYTES);
    size_t shared = 0;

    for (size_t i = 0; i + 1 < length; i++) {
        const char pair[] = {wanted[i], wanted[i + 1], '\0'};

        shared += strcasestr(name, pair) != NULL;
    }
    return (double)shared / (double)(length + strlen(name) + 1);
}

static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *a = left;
    const struct candidate *b = right;
    int order = (a->likeness < b->likeness) - (a->likeness > b->likeness);

    return order ? order : strcmp(a->name, b->name);
}

bool near_names_fail(const char *option, const string_list *values, const char *thing,
                     string_list *existing, struct error *error)
{
    CLEANUP(buffer_release) struct buffer listed = {0};

    string_list_sort_unique(existing);
    AUTO_FREE struct candidate *candidates = array_new(existing->count, sizeof(*candidates));
    if (!candidates) {
        return failure_memory(error);
    }
    for (size_t i = 0; i < existing->count; i++) {
        candidates[i] =
            (struct candidate){existing->items[i], likeness(values->items[0], existing->items[i])};
    }
    array_sort(candidates, existing->count, sizeof(*candidates), compare_candidates);
    for (size_t i = 0; i < min_u64(existing->count, SUGGESTED); i++) {
        buffer_printf(&listed, "%s%.*s", i ? ", " : "; there are: ", QUOTED_BYTES,
                      candidates[i].name);
    }
    if (existing->count > SUGGESTED) {
        buffer_printf(&listed, " and %zu more", existing->count - SUGGESTED);
    }
    return buffer_check(&listed, error) &&
           failure(error, "%s '%.*s'%s matches no %s%s", option, QUOTED_BYTES, values->items[0],
                   values->count > 1 ? ", like the others," : "", thing, buffer_text(&listed));
}
