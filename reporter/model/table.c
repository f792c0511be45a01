#include "reporter/model/table.h"

#include <assert.h>

bool table_column_shown_in(const struct table_column *column, enum format format)
{
    const char *name = (format & FOR_PEOPLE) ? column->title : column->key;

    return name && format_is_in(column->only, format);
}

bool table_shown_in(const struct table *table, enum format format)
{
    return format_is_in(table->only, format) && ((format & FOR_PEOPLE) || table->key);
}

void table_limit_rows(struct table *table, size_t in_text, size_t on_page)
{
    size_t index = 0;

    assert(in_text <= on_page);
    for (struct table_row *row = table ? table->rows : NULL; row; row = row->next, index++) {
        if (index >= in_text) {
            row->only = FOR_PROGRAMS | (index < on_page ? FORMAT_HTML | FORMAT_TUI : 0);
        }
    }
}

bool table_row_has_children(const struct table_row *row, enum format format)
{
    for (const struct table *child = row->children; child; child = child->next) {
        if (child->row_count > 0 && table_shown_in(child, format)) {
            return true;
        }
    }
    return false;
}
