#include "reporter/nightly/left_out.h"

#include <string.h>

#include "reporter/model/suggestion.h"

static const struct {
    const char *key;
    size_t most;
} side_lists[] = {
    {"notes", 1000},
    {"blind_hosts", 5000},
    {"binaries_to_supply", 1000},
    {"suppressed", 1000},
};

void left_out_note(struct document *document, struct value *notes, const char *key, size_t count,
                   const char *command)
{
    const struct member members[] = {
        {"key", value_text(key)},
        {"count", value_count(count)},
        {"command", value_text(command)},
    };

    if (count > 0) {
        document_append(document, notes, OBJECT_OF(document, members));
    }
}

/* How many of its items the list keeps. */
static size_t settle_length(struct document *document, struct value *notes, const char *key,
                            size_t length)
{
    for (size_t i = 0; key && i < LENGTH_OF(side_lists); i++) {
        if (strcmp(key, side_lists[i].key) == 0 && length > side_lists[i].most) {
            left_out_note(document, notes, key, length - side_lists[i].most,
                          suggestion_command(document, "hunt", "--format json"));
            return side_lists[i].most;
        }
    }
    return length;
}

static void cut_section(struct document *document, struct value *notes, struct section *section)
{
    struct table *table = section->table;

    for (struct fact *fact = section->facts; fact; fact = fact->next) {
        if (fact->value.kind == VALUE_LIST) {
            fact->value.length =
                (uint32_t)settle_length(document, notes, fact->key, fact->value.length);
        }
    }
    if (table) {
        size_t kept = settle_length(document, notes, table->key, table->row_count);
        size_t index = 0;

        for (struct table_row *row = table->rows; row; row = row->next) {
            row->only = index++ < kept ? row->only : FOR_PEOPLE;
        }
    }
    for (struct section *child = section->children; child; child = child->next) {
        cut_section(document, notes, child);
    }
}

void left_out_cut_side_lists(struct document *document, struct value *notes)
{
    cut_section(document, notes, &document->root);
}
