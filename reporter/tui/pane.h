/* An outline, and the part of it that is in sight. Knows nothing of curses. */
#ifndef REPORTER_TUI_PANE_H
#define REPORTER_TUI_PANE_H

#include "reporter/tui/outline.h"

struct pane {
    struct outline outline;
    bool has_cursor; /* without one it scrolls as a pager does, and `cursor` is the top line */
    size_t cursor;
    size_t top;
    size_t left; /* columns scrolled out of sight */
    size_t width;
    size_t height;
};

/* Borrows the section. The cursor starts on the first row. */
void pane_open(struct pane *pane, const struct section *section, bool has_cursor, size_t width,
               size_t height);
void pane_release(struct pane *pane);

void pane_resize(struct pane *pane, size_t width, size_t height);

/* These stop at the ends. */
void pane_move(struct pane *pane, ptrdiff_t lines);
void pane_turn_page(struct pane *pane, ptrdiff_t pages);
void pane_go_home(struct pane *pane);
void pane_go_to_table(struct pane *pane, bool backward); /* the first row of the next one */
void pane_scroll_sideways(struct pane *pane, ptrdiff_t columns);

/* The line to draw on that row of the pane, or NULL. A table's header stays in sight. */
const struct outline_line *pane_line_at(const struct pane *pane, size_t row);

/* The detail of the row under the cursor, or of the nearest one above it in its tree; or NULL. */
const struct section *pane_detail(const struct pane *pane);

/* Folds or unfolds the row under the cursor. On a leaf, folds the row that it lies under. */
void pane_toggle(struct pane *pane);
void pane_fold_all(struct pane *pane, bool folded);

/* Goes to the next line that holds the text in any case, unfolding to reach it; wraps around. */
MUST_CHECK bool pane_search(struct pane *pane, const char *text, bool backward);

#endif
