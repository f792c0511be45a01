#include "collector/metrics/stat_names.h"

#include <stdio.h>
#include <string.h>

#include "common/metrics/event.h"

void stat_name_take_box(char *name, char box[STAT_NAME_LIMIT])
{
    char *bracket = strstr(name, " [");
    size_t length = strcspn(name, "/");

    box[0] = '\0';
    if (bracket) {
        (void)snprintf(box, STAT_NAME_LIMIT, "%.*s", (int)strcspn(bracket + 2, "]"), bracket + 2);
        *bracket = '\0';
    } else if (name[length]) {
        char pmu[STAT_NAME_LIMIT];

        (void)snprintf(pmu, sizeof(pmu), "%.*s", (int)length, name);
        if (event_strip_box_number(pmu)) {
            (void)snprintf(box, STAT_NAME_LIMIT, "%.*s", (int)length, name);
            memmove(name + strlen(pmu), name + length, strlen(name + length) + 1);
        }
    }
}

bool stat_name_is_tool(const char *name)
{
    return strstr(name, "duration_time") || strstr(name, "user_time") ||
           strstr(name, "system_time");
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

bool stat_name_check_cgroups_apart(string_list *cgroups, struct error *error)
{
    string_list_sort_unique(cgroups);
    for (size_t i = 0; i < cgroups->count && cgroups->count > 1; i++) {
        char above[STAT_NAME_LIMIT];
        const char *wanted = above;
        bool is_nested = strcmp(cgroups->items[i], "/") == 0;

        (void)snprintf(above, sizeof(above), "%s", cgroups->items[i]);
        for (char *slash; !is_nested && (slash = strrchr(above, '/'));) {
            *slash = '\0';
            is_nested =
                bsearch(&wanted, cgroups->items, cgroups->count, sizeof(wanted), compare_names);
        }
        if (is_nested) {
            return failure(error,
                           "the cgroup '%s' holds or is within another that was counted, so "
                           "their counts cannot be added",
                           cgroups->items[i]);
        }
    }
    return true;
}
