#include "reporter/serve/pages/label_groups.h"

#include <string.h>

#include "common/util/text.h"
#include "reporter/serve/pages/address.h"

enum {
    MOST_VALUES = 20 /* a label with more, such as a pod's name, makes no groups worth listing */
};

struct label_group {
    string_id name;
    string_id value;
    /* Values */
    uint64_t recordings;
};

static int compare_groups(const void *left, const void *right)
{
    const struct label_group *a = left;
    const struct label_group *b = right;

    return a->name != b->name ? compare_u64(a->name, b->name) : compare_u64(a->value, b->value);
}

static void add_group(struct serve_page *page, struct table *table, const struct profile *profile,
                      const struct label_group *group)
{
    struct document *document = &page->document;
    const char *label = document_printf(document, "%s=%s", profile_text(profile, group->name),
                                        profile_text(profile, group->value));
    struct selection selection = page->selection;

    selection.labels = address_list_of(page, label);
    document_add_row(
        document, table,
        (struct value[]){
            document_link(document, value_text(label), address_of(page, "", &selection)),
            value_count(group->recordings),
            document_link(
                document, value_text("compare with the rest"),
                address_with(page, address_of(page, "compare", &selection), "against", "rest")),
        });
}

void label_groups_add(struct serve_page *page, const struct serve_data *data)
{
    static const struct table_column columns[] = {
        {.title = "Label", .flags = COLUMN_LEFT, .max_width = 48},
        {.title = "Recordings"},
        {.title = "Changes", .flags = COLUMN_LEFT},
    };
    CLEANUP(row_set_release) struct row_set set = ROW_SET_OF(struct label_group, recordings);
    struct document *document = &page->document;
    const struct profile *profile = data->profile;
    const struct label_row *rows = profile_rows(profile, TABLE_LABELS);
    struct section *part =
        hunt_add_part(document, &document->root, STYLE(.title = "Labels", .anchor = "labels"));
    struct table *table = NULL;

    for (size_t i = 0; i < profile_count(profile, TABLE_LABELS); i++) {
        struct label_group *group = row_set_upsert(&set, (uint64_t[]){rows[i].name, rows[i].value});

        if (!group) {
            document->failed = true;
            return;
        }
        group->recordings++;
    }
    array_sort(set.words, set.count, sizeof(struct label_group), compare_groups);
    row_set_drop_index(&set);

    const struct label_group *groups = (const struct label_group *)set.words;
    for (size_t first = 0, end = 0; first < set.count; first = end) {
        const char *name = profile_text(profile, groups[first].name);

        while (end < set.count && groups[end].name == groups[first].name) {
            end++;
        }
        if (strcmp(name, "service") == 0 ||
            groups[first].recordings == data->findings.coverage.recordings) {
            continue;
        }
        if (end - first > MOST_VALUES) {
            document_add_paragraph(document, part, STYLE(.tone = TONE_FAINT),
                                   "The label %s has %s values: choose one in the form above.",
                                   name, text_grouped(end - first).text);
            continue;
        }
        table = table ? table : document_add_table(document, part, NO_STYLE, SHAPE(columns, 0));
        for (size_t i = first; i < end; i++) {
            add_group(page, table, profile, &groups[i]);
        }
    }
}
