/* The terminal, through curses: a row of tabs, a pane, and a row for status. */
#ifndef REPORTER_TUI_SCREEN_H
#define REPORTER_TUI_SCREEN_H

#include "reporter/tui/pane.h"
#include "reporter/tui/tui.h"

struct screen_state;

/* A byte that was typed, or one of these. */
enum screen_key {
    PRESSED_CONTROL_C = 3,
    PRESSED_CONTROL_L = 12,
    PRESSED_CONTROL_Z = 26,
    PRESSED_ESCAPE = 27,
    PRESSED_UP = 256,
    PRESSED_DOWN,
    PRESSED_LEFT,
    PRESSED_RIGHT,
    PRESSED_PAGE_UP,
    PRESSED_PAGE_DOWN,
    PRESSED_HOME,
    PRESSED_END,
    PRESSED_BACK_TAB,
    PRESSED_BACKSPACE,
    PRESSED_ENTER,
    PRESSED_OTHER, /* or the terminal changed its size */
    PRESSED_STOP,  /* the terminal is gone, or the stop descriptor is readable */
};

/* Borrows the options. Nothing else may use the terminal until it is closed. */
MUST_CHECK bool screen_open(const struct tui_options *options, struct screen_state **screen,
                            struct error *error);
void screen_close(struct screen_state *screen); /* accepts NULL */

void screen_pane_size(const struct screen_state *screen, size_t *width, size_t *height);

/* `pane` may be NULL. `left` and `right` share the last row, and may be untrusted. */
void screen_draw(struct screen_state *screen, size_t tab, const struct pane *pane, const char *left,
                 const char *right);

/* Waits for a key. Ctrl-L and Ctrl-Z have been acted on when they are returned. */
int screen_read_key(struct screen_state *screen);

#endif
