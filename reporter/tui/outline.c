#include "reporter/tui/outline.h"

#include <string.h>

#include "common/util/text.h"
#include "reporter/render/render.h"
#include "reporter/render/text_style.h"

enum {
    MARKER_WIDTH = 2
};

struct known_layout {
    uint64_t table;
    struct table_layout *layout; /* owned */
};

struct outliner {
    struct outline *outline;
    size_t width;
    enum outline_reach reach;
    size_t serial;
    struct buffer text;
};

static void add(struct outliner *outliner, struct outline_line line)
{
    outliner->outline->failed |= !ARRAY_PUSH(&outliner->outline->lines, line);
}

/* Moves the whole lines of the outliner's text into the outline. */
static void flush_text(struct outliner *outliner, size_t parent, bool numbered)
{
    struct outline *outline = outliner->outline;
    const char *text = buffer_text(&outliner->text);

    for (const char *end; (end = strchr(text, '\n')); text = end + 1) {
        const char *copy = arena_strndup(&outline->text, text, (size_t)(end - text));

        outline->failed |= !copy;
        add(outliner, (struct outline_line){.text = copy ? copy : "",
                                            .serial = numbered ? ++outliner->serial : 0,
                                            .parent = parent});
    }
    outline->failed |= outliner->text.failed;
    buffer_truncate(&outliner->text, 0);
}

static struct table_layout *layout_of(struct outline *outline, const struct table *table)
{
    struct known_layout key = {.table = (uintptr_t)table};
    struct known_layout *known = row_set_upsert(&outline->layouts, &key);

    if (known && !known->layout) {
        known->layout = calloc(1, sizeof(*known->layout));
        outline->failed |= known->layout && !table_layout_measure(known->layout, table, FORMAT_TUI);
    }
    outline->failed |= !known || !known->layout;
    return outline->failed ? NULL : known->layout;
}

/* A table with children but no tree column gets its fold markers in the margin. */
static bool has_margin_markers(const struct table_layout *layout)
{
    for (size_t i = 0; i < layout->columns.count; i++) {
        if (layout->columns.items[i].column->flags & COLUMN_TREE) {
            return false;
        }
    }
    return layout->has_branches;
}

static void add_whole_table(struct outliner *outliner, const struct table *table,
                            struct outline_line place);

/* `place` holds what the rows' lines have in common. */
static void add_rows(struct outliner *outliner, const struct table *table,
                     struct outline_line place)
{
    place.table = table;
    for (place.row = table->rows; place.row; place.row = place.row->next) {
        struct outline_line below = place;

        if (!format_is_in(place.row->only, FORMAT_TUI)) {
            continue;
        }
        below.parent = outliner->outline->lines.count;
        add(outliner, place);
        if ((place.row->flags & ROW_FOLDED) && outliner->reach == REACH_UNFOLDED) {
            continue;
        }
        for (const struct table *child = place.row->children; child; child = child->next) {
            bool aligned = (child->flags & TABLE_ALIGNED) != 0;

            if (child->row_count == 0 || !table_shown_in(child, FORMAT_TUI)) {
                continue;
            }
            below.depth = aligned ? place.depth + 1 : 0;
            below.indent =
                place.indent + (aligned ? 0 : table_layout_child_indent(place.layout, place.depth));
            (aligned ? add_rows : add_whole_table)(outliner, child, below);
        }
    }
}

static void add_whole_table(struct outliner *outliner, const struct table *table,
                            struct outline_line place)
{
    size_t first = outliner->outline->lines.count;

    place.layout = layout_of(outliner->outline, table);
    if (!place.layout) {
        return;
    }
    table_layout_append_header(place.layout,
                               place.indent + (has_margin_markers(place.layout) ? MARKER_WIDTH : 0),
                               &outliner->text);
    flush_text(outliner, place.parent, false);
    if (place.parent == NO_LINE) {
        place.header = first;
        place.header_count = outliner->outline->lines.count - first;
    }
    add_rows(outliner, table, place);
}

static bool holds_table(const struct section *section)
{
    if (!format_is_in(section->style.only, FORMAT_TUI)) {
        return false;
    }
    for (const struct section *child = section->children; child; child = child->next) {
        if (holds_table(child)) {
            return true;
        }
    }
    return section->table != NULL;
}

static void part_from_previous(struct outliner *outliner, const struct section *section)
{
    const outline_lines *lines = &outliner->outline->lines;
    const struct outline_line *last = lines->count ? &lines->items[lines->count - 1] : NULL;

    if (last && !(section->style.flags & SECTION_COMPACT) && (last->row || last->text[0])) {
        add(outliner, (struct outline_line){.text = "", .parent = NO_LINE});
    }
}

static void add_section(struct outliner *outliner, const struct section *section,
                        bool follows_title)
{
    bool has_rows = holds_table(section);

    if (!has_rows) {
        struct text_options options = {.colour = true, .width = outliner->width};
        render_text_section(section, FORMAT_TUI, options, &outliner->text);
    } else if (section->style.title) {
        text_style_tone_begin(&outliner->text, TONE_STRONG);
        text_append_printable(&outliner->text, section->style.title);
        text_style_tone_end(&outliner->text, TONE_STRONG);
        text_style_end_line(&outliner->text);
    }
    if (!follows_title && (outliner->text.size > 0 || (has_rows && section->table))) {
        part_from_previous(outliner, section);
    }
    flush_text(outliner, NO_LINE, true);
    if (!has_rows) {
        return;
    }
    if (section->table) {
        add_whole_table(outliner, section->table, (struct outline_line){.parent = NO_LINE});
    }
    size_t start = outliner->outline->lines.count;
    for (const struct section *child = section->children; child; child = child->next) {
        bool first = outliner->outline->lines.count == start;

        add_section(outliner, child, first && (follows_title || section->style.title));
    }
}

void outline_build(struct outline *outline, size_t width, enum outline_reach reach)
{
    struct outliner outliner = {.outline = outline, .width = width, .reach = reach};

    if (outline->layouts.row_words == 0) {
        outline->layouts = ROW_SET_OF(struct known_layout, layout);
    }
    outline->lines.count = 0;
    arena_release(&outline->text);
    add_section(&outliner, outline->section, false);
    buffer_release(&outliner.text);
}

void outline_release(struct outline *outline)
{
    for (size_t i = 0; i < outline->layouts.count; i++) {
        const struct known_layout *known = row_set_at(&outline->layouts, i);

        if (known->layout) {
            table_layout_release(known->layout);
            free(known->layout);
        }
    }
    row_set_release(&outline->layouts);
    arena_release(&outline->text);
    free(outline->lines.items);
    *outline = (struct outline){0};
}

void outline_format(const struct outline_line *line, bool colour, struct buffer *out)
{
    if (!line->row) {
        buffer_append_text(out, line->text);
        return;
    }
    bool folded = (line->row->flags & ROW_FOLDED) != 0;

    buffer_append_repeated(out, ' ', line->indent);
    if (has_margin_markers(line->layout)) {
        buffer_append_text(out, !table_row_has_children(line->row, FORMAT_TUI) ? "  "
                                : folded                                       ? "+ "
                                                                               : "- ");
    }
    table_layout_append_row(
        line->layout, (struct row_view){line->table, line->row, line->depth, folded, colour}, out);
}

size_t outline_find(const struct outline *outline, const struct outline_line *like)
{
    for (size_t i = 0; (like->row || like->serial) && i < outline->lines.count; i++) {
        if (outline->lines.items[i].row == like->row &&
            outline->lines.items[i].serial == like->serial) {
            return i;
        }
    }
    return NO_LINE;
}
