#include "reporter/tui/screen.h"

#include <curses.h>
#include <errno.h>
#include <langinfo.h>
#include <poll.h>
#include <signal.h>
#include <string.h>

#include "common/util/text.h"
#include "reporter/render/text_style.h"

enum {
    FRAME_ROWS = 2,
    ESCAPE_DELAY_MS = 25,
    /* A resize that arrives just before poll() does not interrupt it, and is noticed this late. */
    RESIZE_CHECK_MS = 250,
    /* ANSI's numbers, as the text renderer writes them. A colour's pair is its curses number. */
    ANSI_BOLD = 1,
    ANSI_FAINT = 2,
    ANSI_FIRST_COLOUR = 30,
    ASCII_DELETE = 127,
};

struct screen_state {
    const struct tui_options *options;
    FILE *keyboard; /* owned unless it is stdin */
    SCREEN *terminal;
    bool colour;
    bool utf8;
    struct buffer line;
};

bool tui_check_terminal(struct error *error)
{
    return isatty(STDOUT_FILENO) ||
           failure_usage(
               error, "browse needs a terminal; for files and pipes use hunt, c2c, mem or report");
}

static void choose_colours(struct screen_state *screen)
{
    screen->colour = screen->options->colour && has_colors() && start_color() == OK &&
                     use_default_colors() == OK;
    for (short colour = COLOR_RED; screen->colour && colour <= COLOR_YELLOW; colour++) {
        (void)init_pair(colour, colour, -1);
    }
}

bool screen_open(const struct tui_options *options, struct screen_state **screen,
                 struct error *error)
{
    struct screen_state *state = calloc(1, sizeof(*state));
    const char *type = getenv("TERM");

    if (!state) {
        return failure_memory(error);
    }
    state->options = options;
    state->utf8 = strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
    /* Standard input may have been the recording. */
    state->keyboard = isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re");
    if (!state->keyboard) {
        free(state);
        return failure_errno(error, "cannot read keys from /dev/tty");
    }
    /* Or an exported LINES or COLUMNS would outlast every resize. */
    (void)unsetenv("LINES");
    (void)unsetenv("COLUMNS");
    state->terminal = newterm(NULL, stdout, state->keyboard);
    if (!state->terminal || !tigetstr("cup")) {
        screen_close(state);
        return failure(error, "cannot draw on a terminal of type '%s'; set TERM", type ? type : "");
    }
    /* Raw, so that no key can end the process before the terminal is restored. */
    (void)raw();
    (void)noecho();
    (void)keypad(stdscr, TRUE);
    (void)nodelay(stdscr, TRUE);
    (void)set_escdelay(ESCAPE_DELAY_MS);
    (void)curs_set(0);
    choose_colours(state);
    *screen = state;
    return true;
}

void screen_close(struct screen_state *screen)
{
    if (!screen) {
        return;
    }
    if (screen->terminal) {
        (void)endwin();
        delscreen(screen->terminal);
    }
    if (screen->keyboard != stdin) {
        (void)fclose(screen->keyboard);
    }
    buffer_release(&screen->line);
    free(screen);
}

void screen_pane_size(const struct screen_state *screen, size_t *width, size_t *height)
{
    (void)screen;
    *width = COLS > 0 ? (size_t)COLS : 1;
    *height = LINES > FRAME_ROWS ? (size_t)(LINES - FRAME_ROWS) : 1;
}

static attr_t attributes_of(const struct screen_state *screen, long code)
{
    if (code == ANSI_BOLD || code == ANSI_FAINT) {
        return code == ANSI_BOLD ? A_BOLD : A_DIM;
    }
    return screen->colour && code > ANSI_FIRST_COLOUR ? (attr_t)COLOR_PAIR(code - ANSI_FIRST_COLOUR)
                                                      : A_NORMAL;
}

static void put_text(const struct screen_state *screen, const char *text, size_t size)
{
    if (screen->utf8) {
        (void)addnstr(text, (int)size);
        return;
    }
    for (size_t at = 0, length; at < size; at += length) {
        uint32_t code_point = '?';

        length = max_u64(text_decode_utf8(text + at, &code_point), 1);
        for (size_t column = 0; column < text_style_width(text + at, length); column++) {
            (void)addch(code_point < ASCII_DELETE ? code_point : '?');
        }
    }
}

/* Draws the screen's line buffer. Its escapes are our own: untrusted text has none left. */
static void draw_line(struct screen_state *screen, int row, size_t left, attr_t base)
{
    const char *text = buffer_text(&screen->line);
    size_t room = (size_t)COLS;

    (void)attrset((int)base);
    (void)mvhline(row, 0, ' ' | base, COLS);
    while (*text && room > 0) {
        if (*text == '\033') {
            char *end;
            attr_t tone = attributes_of(screen, strtol(text + strlen("\033["), &end, 10));

            (void)attrset((int)(base ? base : tone));
            text = end + strlen("m");
            continue;
        }
        size_t size = strcspn(text, "\033");
        size_t skipped = text_style_fit(text, size, left);
        size_t drawn = text_style_fit(text + skipped, size - skipped, room);

        left = skipped < size ? 0 : left - text_style_width(text, skipped);
        put_text(screen, text + skipped, drawn);
        room = skipped + drawn < size ? 0 : room - text_style_width(text + skipped, drawn);
        text += size;
    }
    buffer_truncate(&screen->line, 0);
}

static void draw_tabs(struct screen_state *screen, size_t current)
{
    for (size_t i = 0; i < screen->options->tab_count; i++) {
        /* Brackets, so that the current one shows without any attributes. */
        buffer_printf(&screen->line, i == current ? "[%zu %s] " : " %zu %s  ", i + 1,
                      screen->options->tabs[i].title);
    }
    draw_line(screen, 0, 0, A_REVERSE);
}

static void draw_status(struct screen_state *screen, const char *left, const char *right)
{
    size_t room = (size_t)COLS - min_u64((size_t)COLS, strlen(right) + 1);
    size_t used = text_style_append_cut(&screen->line, left, room);

    buffer_append_repeated(&screen->line, ' ', room - used);
    text_append_printable(&screen->line, right);
    draw_line(screen, LINES - 1, 0, A_REVERSE);
}

void screen_draw(struct screen_state *screen, size_t tab, const struct pane *pane, const char *left,
                 const char *right)
{
    (void)erase();
    for (size_t row = 0; pane && row < pane->height && pane_line_at(pane, row); row++) {
        const struct outline_line *line = pane_line_at(pane, row);
        bool chosen = pane->has_cursor && line == &pane->outline.lines.items[pane->cursor];

        outline_format(line, true, &screen->line);
        draw_line(screen, (int)row + 1, pane->left, chosen ? A_REVERSE : A_NORMAL);
    }
    draw_tabs(screen, tab);
    draw_status(screen, left, right);
    (void)refresh();
}

static int translate_key(int key)
{
    static const int names[][2] = {
        {KEY_UP, PRESSED_UP},         {KEY_DOWN, PRESSED_DOWN},
        {KEY_LEFT, PRESSED_LEFT},     {KEY_RIGHT, PRESSED_RIGHT},
        {KEY_PPAGE, PRESSED_PAGE_UP}, {KEY_NPAGE, PRESSED_PAGE_DOWN},
        {KEY_HOME, PRESSED_HOME},     {KEY_END, PRESSED_END},
        {KEY_BTAB, PRESSED_BACK_TAB}, {KEY_BACKSPACE, PRESSED_BACKSPACE},
        {'\b', PRESSED_BACKSPACE},    {ASCII_DELETE, PRESSED_BACKSPACE},
        {KEY_ENTER, PRESSED_ENTER},   {'\n', PRESSED_ENTER},
        {'\r', PRESSED_ENTER},
    };

    for (size_t i = 0; i < LENGTH_OF(names); i++) {
        if (names[i][0] == key) {
            return names[i][1];
        }
    }
    return key < PRESSED_UP ? key : PRESSED_OTHER;
}

int screen_read_key(struct screen_state *screen)
{
    struct pollfd watched[] = {
        {.fd = screen->options->stop_descriptor, .events = POLLIN},
        {.fd = fileno(screen->keyboard), .events = POLLIN},
    };
    int key;

    while ((key = getch()) == ERR) {
        if (poll(watched, LENGTH_OF(watched), RESIZE_CHECK_MS) < 0 && errno != EINTR) {
            return PRESSED_STOP;
        }
        if (watched[0].revents || (watched[1].revents & ~POLLIN)) {
            return PRESSED_STOP;
        }
    }
    if (key == PRESSED_CONTROL_L) {
        (void)clearok(stdscr, TRUE);
    } else if (key == PRESSED_CONTROL_Z) {
        /* Curses' handler restores the terminal while we are stopped. */
        (void)kill(0, SIGTSTP);
    }
    return translate_key(key);
}
