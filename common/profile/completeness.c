#include "common/profile/completeness.h"

#include "common/profile/schema.h"
#include "common/util/text.h"

/* The recordings that lack a table or a column. */
struct lacking {
    uint64_t count;
    uint64_t by_age;
    string_id first_host; /* of those that lack it by omission */
};

static struct lacking find_lacking(const struct profile *profile, uint64_t table_bit,
                                   uint32_t since_format)
{
    const struct recording_row *recordings = profile_rows(profile, TABLE_RECORDINGS);
    struct lacking lacking = {0};

    for (size_t i = 0; i < profile_count(profile, TABLE_RECORDINGS); i++) {
        const struct recording_row *recording = &recordings[i];

        if (recording->older_format && recording->older_format < since_format) {
            lacking.count++;
            lacking.by_age++;
        } else if (recording->missing_tables & table_bit) {
            lacking.count++;
            lacking.first_host = lacking.first_host ? lacking.first_host : recording->host;
        }
    }
    return lacking;
}

/*
 * Nothing is lost with a dictionary, or with the types, but what refers to them, which is named by
 * itself. Nobody leaves out an annotation but with the members, which are named too.
 */
static struct lacking find_lacking_table(const struct profile *profile, enum table_id table)
{
    const struct schema *schema = schema_of(table);

    bool is_of_types = schema->is_annotation && !schema->single_twin && !schema->double_twin;

    if (!profile_has(profile, table) || schema->is_dictionary || is_of_types) {
        return (struct lacking){0};
    }
    return find_lacking(profile, schema->is_annotation ? 0 : TABLE_BIT(table),
                        schema->since_format);
}

static bool describe(const struct profile *profile, const char *what, struct lacking lacking,
                     enum incompleteness cause, struct gaps *lines, struct error *error)
{
    uint64_t total = profile_count(profile, TABLE_RECORDINGS);
    struct grouped_text have = text_grouped(total - lacking.count);
    struct grouped_text all = text_grouped(total);
    uint64_t omitted = lacking.count - lacking.by_age;

    if (cause == INCOMPLETE_BY_AGE) {
        return lacking.by_age == 0 ||
               gaps_add(
                   lines, error,
                   "%s: from %s of %s recordings; an older hitmap collected or merged the others",
                   what, have.text, all.text);
    }
    return omitted == 0 ||
           gaps_add(lines, error,
                    "%s: from %s of %s recordings; a profile of %s%s was saved without that table",
                    what, have.text, all.text, profile_text(profile, lacking.first_host),
                    omitted > 1 ? ", among others," : "");
}

bool completeness_describe(const struct profile *profile, enum incompleteness cause,
                           struct gaps *lines, struct error *error)
{
    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        const struct schema *schema = schema_of(table);

        if (!describe(profile, schema->name, find_lacking_table(profile, table), cause, lines,
                      error)) {
            return false;
        }
        for (size_t i = 0; profile_has(profile, table) && i < schema->column_count; i++) {
            const struct column *column = &schema->columns[i];

            if (column->what &&
                !describe(profile, column->what, find_lacking(profile, 0, column->since_format),
                          cause, lines, error)) {
                return false;
            }
        }
    }
    gaps_sort(lines);
    return true;
}

bool completeness_is_whole(const struct profile *profile, uint64_t tables)
{
    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        const struct schema *schema = schema_of(table);
        uint32_t since_format = schema->since_format;

        for (size_t i = 0; i < schema->column_count; i++) {
            const struct column *column = &schema->columns[i];

            since_format = (uint32_t)max_u64(since_format, column->what ? column->since_format : 0);
        }
        if (tables & TABLE_BIT(table) &&
            (!profile_has(profile, table) ||
             find_lacking(profile, TABLE_BIT(table), since_format).count)) {
            return false;
        }
    }
    return true;
}

enum table_id completeness_find_omitted(const struct profile *profile)
{
    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        struct lacking lacking = find_lacking_table(profile, table);

        if (lacking.count &&
            lacking.count - lacking.by_age == profile_count(profile, TABLE_RECORDINGS)) {
            return table;
        }
    }
    return TABLE_COUNT;
}
