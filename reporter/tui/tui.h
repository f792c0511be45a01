/*
 * Documents in a terminal, one to a tab. This is the one part of the reporter that does I/O.
 *
 * An outline (outline.h) is a section as a list of lines; a pane (pane.h) is an outline with a
 * cursor; the screen (screen.h) draws a pane with curses; tui.c turns keys into changes.
 */
#ifndef REPORTER_TUI_TUI_H
#define REPORTER_TUI_TUI_H

#include "reporter/model/document.h"

struct tui_tab {
    const char *title;
    /* Fills an empty document, when the tab is first shown. A failure is shown in its place. */
    bool (*build)(void *context, struct document *document, struct error *error);
};

struct tui_options {
    const struct tui_tab *tabs;
    size_t tab_count;
    size_t first_tab;
    void *context;
    const char *status;  /* always in sight; may be untrusted */
    int stop_descriptor; /* it ends when this becomes readable */
    bool colour;
};

/* Fails unless standard output is a terminal. */
MUST_CHECK bool tui_check_terminal(struct error *error);

/* Runs until the user leaves. The terminal is as it was on every return. */
MUST_CHECK bool tui_run(const struct tui_options *options, struct error *error);

#endif
