#include "reporter/tui/pane.h"

#include <string.h>

enum {
    WIDEST_PROSE = 100
};

static size_t last_line(const struct pane *pane)
{
    return max_u64(pane->outline.lines.count, 1) - 1;
}

static const struct outline_line *line_at(const struct pane *pane, size_t index)
{
    return index < pane->outline.lines.count ? &pane->outline.lines.items[index] : NULL;
}

/* How many rows at the top show the header of the cursor's table, in place of their own lines. */
static size_t pinned_rows(const struct pane *pane)
{
    const struct outline_line *line = line_at(pane, pane->cursor);

    if (!pane->has_cursor || !line || line->header >= pane->top ||
        line->header_count >= pane->height) {
        return 0;
    }
    return line->header_count;
}

static void keep_cursor_in_sight(struct pane *pane)
{
    size_t last_top = pane->outline.lines.count - min_u64(pane->outline.lines.count, pane->height);

    pane->cursor = min_u64(pane->cursor, pane->has_cursor ? last_line(pane) : last_top);
    if (!pane->has_cursor) {
        pane->top = pane->cursor;
        return;
    }
    pane->top = min_u64(min_u64(pane->top, last_top), pane->cursor);
    if (pane->cursor >= pane->top + pane->height) {
        pane->top = pane->cursor + 1 - pane->height;
    }
    while (pane->top > 0 && pane->cursor < pane->top + pinned_rows(pane)) {
        pane->top--;
    }
}

static void build(struct pane *pane, enum outline_reach reach)
{
    outline_build(&pane->outline, min_u64(pane->width, WIDEST_PROSE), reach);
}

/* Builds anew, and puts the cursor on the line like `target`, at the same height on the screen. */
static void rebuild_at(struct pane *pane, struct outline_line target)
{
    size_t rows_above = pane->cursor - min_u64(pane->cursor, pane->top);

    build(pane, REACH_UNFOLDED);
    size_t found = outline_find(&pane->outline, &target);
    pane->cursor = found == NO_LINE ? pane->cursor : found;
    pane->top = pane->cursor - min_u64(pane->cursor, rows_above);
    keep_cursor_in_sight(pane);
}

/* The nearest line at or above the cursor that can be found again in another build. */
static struct outline_line landmark(const struct pane *pane)
{
    for (size_t i = pane->cursor + 1; i-- > 0;) {
        const struct outline_line *line = line_at(pane, i);

        if (line && (line->row || line->serial)) {
            return *line;
        }
    }
    return (struct outline_line){.parent = NO_LINE};
}

void pane_go_home(struct pane *pane)
{
    pane->cursor = pane->top = 0;
    for (size_t i = 0; pane->has_cursor && i < pane->outline.lines.count; i++) {
        if (pane->outline.lines.items[i].row) {
            pane->cursor = i;
            break;
        }
    }
    keep_cursor_in_sight(pane);
}

void pane_open(struct pane *pane, const struct section *section, bool has_cursor, size_t width,
               size_t height)
{
    *pane = (struct pane){
        .outline.section = section,
        .has_cursor = has_cursor,
        .width = width,
        .height = max_u64(height, 1),
    };
    build(pane, REACH_UNFOLDED);
    pane_go_home(pane);
}

void pane_release(struct pane *pane)
{
    outline_release(&pane->outline);
}

void pane_resize(struct pane *pane, size_t width, size_t height)
{
    bool rewrap = width != pane->width;

    pane->width = width;
    pane->height = max_u64(height, 1);
    if (rewrap) {
        rebuild_at(pane, landmark(pane));
        pane_scroll_sideways(pane, 0);
    }
    keep_cursor_in_sight(pane);
}

static size_t moved(size_t position, ptrdiff_t distance)
{
    return distance < 0 ? position - min_u64(position, (size_t)-distance)
                        : position + (size_t)distance;
}

void pane_move(struct pane *pane, ptrdiff_t lines)
{
    pane->cursor = moved(pane->cursor, lines);
    keep_cursor_in_sight(pane);
}

void pane_turn_page(struct pane *pane, ptrdiff_t pages)
{
    const struct outline_line *line = line_at(pane, pane->cursor);
    size_t header = line && line->header_count < pane->height ? line->header_count : 0;
    ptrdiff_t lines = pages * (ptrdiff_t)(pane->height - header);

    pane->top = moved(pane->top, lines);
    pane_move(pane, lines);
}

static bool starts_table(const struct outline_line *line)
{
    return line->row && line->parent == NO_LINE && line->row == line->table->rows;
}

void pane_go_to_table(struct pane *pane, bool backward)
{
    ptrdiff_t step = backward ? -1 : 1;

    /* Going back past line 0 wraps to an index that has no line. */
    for (size_t i = pane->cursor + (size_t)step; line_at(pane, i); i += (size_t)step) {
        if (starts_table(line_at(pane, i))) {
            pane->cursor = i;
            pane->top = i - min_u64(i, pane->height / 3);
            keep_cursor_in_sight(pane);
            return;
        }
    }
}

const struct outline_line *pane_line_at(const struct pane *pane, size_t row)
{
    if (row < pinned_rows(pane)) {
        return line_at(pane, line_at(pane, pane->cursor)->header + row);
    }
    return line_at(pane, pane->top + row);
}

void pane_scroll_sideways(struct pane *pane, ptrdiff_t columns)
{
    struct buffer text CLEANUP(buffer_release) = {0};
    size_t longest = 0;

    for (size_t row = 0; row < pane->height && pane_line_at(pane, row); row++) {
        buffer_truncate(&text, 0);
        outline_format(pane_line_at(pane, row), false, &text);
        longest = max_u64(longest, text.size);
    }
    pane->left = min_u64(moved(pane->left, columns), longest - min_u64(longest, pane->width));
}

const struct section *pane_detail(const struct pane *pane)
{
    for (const struct outline_line *line = line_at(pane, pane->cursor); line;
         line = line_at(pane, line->parent)) {
        if (line->row && line->row->detail) {
            return line->row->detail;
        }
    }
    return NULL;
}

void pane_toggle(struct pane *pane)
{
    const struct outline_line *line = line_at(pane, pane->cursor);

    if (line && !(line->row && table_row_has_children(line->row, FORMAT_TUI))) {
        line = line_at(pane, line->parent);
    }
    if (line && line->row) {
        line->row->flags ^= ROW_FOLDED;
        rebuild_at(pane, *line);
    }
}

static void fold_table(const struct table *table, bool folded)
{
    for (struct table_row *row = table->rows; row; row = row->next) {
        row->flags = folded ? row->flags | ROW_FOLDED : row->flags & ~(unsigned)ROW_FOLDED;
        for (const struct table *child = row->children; child; child = child->next) {
            fold_table(child, folded);
        }
    }
}

static void fold_section(const struct section *section, bool folded)
{
    if (section->table) {
        fold_table(section->table, folded);
    }
    for (const struct section *child = section->children; child; child = child->next) {
        fold_section(child, folded);
    }
}

void pane_fold_all(struct pane *pane, bool folded)
{
    struct outline_line target = landmark(pane);

    while (folded && line_at(pane, target.parent)) {
        target = *line_at(pane, target.parent);
    }
    fold_section(pane->outline.section, folded);
    rebuild_at(pane, target);
}

static size_t next_match(struct outline *outline, size_t start, const char *text, bool backward)
{
    struct buffer shown CLEANUP(buffer_release) = {0};
    size_t count = outline->lines.count;

    for (size_t step = 1; step <= count; step++) {
        size_t index = (start + (backward ? count - step : step)) % count;
        const struct outline_line *line = &outline->lines.items[index];

        buffer_truncate(&shown, 0);
        outline_format(line, false, &shown);
        outline->failed |= shown.failed;
        if ((line->row || line->serial) && strcasestr(buffer_text(&shown), text)) {
            return index;
        }
    }
    return NO_LINE;
}

bool pane_search(struct pane *pane, const char *text, bool backward)
{
    struct outline_line target = landmark(pane);

    build(pane, REACH_EVERYTHING);
    size_t start = outline_find(&pane->outline, &target);
    const struct outline_line *match =
        line_at(pane, next_match(&pane->outline, start == NO_LINE ? 0 : start, text, backward));

    for (const struct outline_line *above = match;
         above && (above = line_at(pane, above->parent));) {
        above->row->flags &= ~(unsigned)ROW_FOLDED;
    }
    bool failed = pane->outline.failed;

    rebuild_at(pane, match ? *match : target);
    pane->outline.failed |= failed;
    return match != NULL;
}
