#include "common/profile/row_marks.h"

#include <string.h>

#include "common/profile/schema.h"
#include "common/util/array.h"

bool row_marks_init(struct row_marks *marks, const struct profile *profile)
{
    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        marks->of[table] = array_new(profile_count(profile, table) + 1, 1);
        if (!marks->of[table]) {
            return false;
        }
    }
    return true;
}

void row_marks_release(struct row_marks *marks)
{
    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        free(marks->of[table]);
    }
}

static void follow_table(struct row_marks *marks, const struct profile *profile,
                         enum table_id table, uint64_t edited_tables)
{
    const struct schema *schema = profile_schema(profile, table);
    const struct row_set *rows = &profile->tables[table];
    const struct column *references[WIDEST_ROW_WORDS];
    size_t count = 0;

    for (size_t i = 0; i < schema->column_count; i++) {
        references[count] = &schema->columns[i];
        count += schema->columns[i].kind == COLUMN_REFERENCE;
    }
    for (row_id id = count ? rows->count : 0; id > 0; id--) {
        const uint64_t *row = row_set_at(rows, id - 1);
        uint64_t edited[WIDEST_ROW_WORDS];

        if (marks->of[table][id] == ROW_EDITED) {
            row = memcpy(edited, row, rows->row_words * sizeof(*row));
            marks->edit(table, edited);
        }
        for (size_t i = 0; marks->of[table][id] && i < count; i++) {
            enum table_id target = references[i]->target;
            uint8_t *mark = &marks->of[target][row[references[i]->word]];

            if (!*mark) {
                *mark = edited_tables & TABLE_BIT(target) ? ROW_EDITED : ROW_TAKEN;
            }
        }
    }
}

/* References point backwards, also among frames, so one backward sweep finds them all. */
void row_marks_add_referred(struct row_marks *marks, const struct profile *profile,
                            uint64_t edited_tables)
{
    for (size_t position = TABLE_COUNT; position-- > 0;) {
        follow_table(marks, profile, schema_order[position], edited_tables);
    }
}
