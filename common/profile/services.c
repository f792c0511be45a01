#include "common/profile/services.h"

#include <fnmatch.h>
#include <stdio.h>

#include "common/profile/schema.h"
#include "common/profile/stable_name.h"
#include "common/util/text.h"

#define UNIT_SUFFIX ".service"

enum {
    NAME_LIMIT_BYTES = 1024
};

bool services_add_name(struct profile *profile, const char *name, string_id *id,
                       struct error *error)
{
    CLEANUP(buffer_release) struct buffer printable = {0};

    text_append_printable(&printable, name);
    buffer_truncate(&printable,
                    min_u64(stable_name_length(buffer_text(&printable)), NAME_LIMIT_BYTES));
    return buffer_check(&printable, error) &&
           profile_add_text(profile, printable.size ? buffer_text(&printable) : SERVICE_UNKNOWN, id,
                            error);
}

bool services_add_key(struct profile *profile, row_id recording, string_list *names, string_id *id,
                      struct error *error)
{
    CLEANUP(buffer_release) struct buffer key = {0};

    string_list_sort_unique(names);
    for (size_t i = 0; i < names->count; i++) {
        buffer_append_text(&key, i ? SERVICE_SEPARATOR : "");
        buffer_append_text(&key, names->items[i]);
    }
    return buffer_check(&key, error) && profile_add_text(profile, buffer_text(&key), id, error) &&
           profile_add_row(profile, TABLE_SERVICES,
                           &(struct service_row){.recording = recording, .name = *id}, NULL, error);
}

static bool name_matches(const string_list *globs, const char *name, size_t length)
{
    char plain[NAME_LIMIT_BYTES + 1];
    char unit[NAME_LIMIT_BYTES + sizeof(UNIT_SUFFIX)];

    (void)snprintf(plain, sizeof(plain), "%.*s", (int)min_u64(length, NAME_LIMIT_BYTES), name);
    (void)snprintf(unit, sizeof(unit), "%s" UNIT_SUFFIX, plain);
    for (size_t i = 0; i < globs->count; i++) {
        const char *glob = globs->items[i];

        /* "[unknown]" is itself, and no set of letters. */
        if (strcmp(glob, plain) == 0 || fnmatch(glob, plain, 0) == 0 ||
            (strstr(glob, UNIT_SUFFIX) && fnmatch(glob, unit, 0) == 0)) {
            return true;
        }
    }
    return false;
}

struct key_matches {
    size_t names;
    size_t matched;
};

static struct key_matches match_names(const string_list *globs, const char *key)
{
    struct key_matches matches = {0};

    for (key += strspn(key, SERVICE_SEPARATOR); *key; key += strspn(key, SERVICE_SEPARATOR)) {
        size_t length = strcspn(key, SERVICE_SEPARATOR);

        matches.names++;
        matches.matched += name_matches(globs, key, length);
        key += length;
    }
    return matches;
}

bool services_match(const string_list *globs, const char *key)
{
    return !globs || globs->count == 0 || match_names(globs, key).matched > 0;
}

bool services_check_undivided(const string_list *globs, const char *key, struct error *error)
{
    if (globs->count == 0 || !services_key_is_undivided(key)) {
        return true;
    }
    struct key_matches matches = match_names(globs, key);
    return matches.matched == 0 || matches.matched == matches.names ||
           failure_refused(
               error,
               "the selection takes %zu of %zu services that an older hitmap merged, and "
               "they cannot be split; select from the profiles that it merged",
               matches.matched, matches.names);
}

/* It is all escapes, so it equals no other name, and does not stand for a unit. */
void services_append_exact_glob(struct buffer *glob, const char *name)
{
    for (; *name; name++) {
        buffer_printf(glob, "\\%c", *name);
    }
}

bool services_row_has_key(enum table_id table, const void *row)
{
    bool is_pair = table == TABLE_PAIRS || table == TABLE_DOUBLE_PAIRS;

    return !is_pair || !((const struct pair_row *)row)->line;
}

static bool has_single_key(const struct profile *profile)
{
    string_id only = 0;

    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        const struct column *column = schema_service_column(profile_schema(profile, table));
        const struct row_set *rows = &profile->tables[table];

        for (size_t i = 0; column && i < rows->count; i++) {
            const uint64_t *row = row_set_at(rows, i);

            if (!services_row_has_key(table, row) && !row[column->word]) {
                continue;
            }
            only = only ? only : row[column->word];
            if (!only || row[column->word] != only) {
                return false;
            }
        }
    }
    return true;
}

void services_set_every_key(struct profile *profile, string_id key)
{
    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        const struct column *column = schema_service_column(profile_schema(profile, table));
        struct row_set *rows = &profile->tables[table];

        for (size_t i = 0; column && i < rows->count; i++) {
            uint64_t *row = row_set_at(rows, i);

            row[column->word] = services_row_has_key(table, row) ? key : 0;
        }
        if (column) {
            row_set_drop_index(rows);
        }
    }
}

void services_drop_single_key(struct profile *profile)
{
    if (profile->has.dimensions & DIMENSION_SERVICE && has_single_key(profile)) {
        services_set_every_key(profile, 0);
        profile->has.dimensions &= ~(uint64_t)DIMENSION_SERVICE;
    }
}
