#include "reporter/tui/tui.h"

#include <stdio.h>
#include <string.h>

#include "reporter/tui/screen.h"

enum {
    SIDEWAYS_STEP = 16,
    LONGEST_SEARCH = 200,
};

struct open_tab {
    bool built;
    struct document document;
    struct pane pane;
};

struct browser {
    const struct tui_options *options;
    struct screen_state *screen;
    struct open_tab *tabs;
    size_t tab;
    ARRAY_OF(struct pane) overlays; /* details and the help, over the tab; the last is in front */
    struct document help;
    char search[LONGEST_SEARCH + 2]; /* a slash, then the text */
    const char *message;             /* in place of the status, until the next key */
    bool done;
    bool failed; /* memory ran out */
};

static const struct {
    const char *keys;
    const char *meaning;
} key_help[] = {
    {"TAB, Shift-TAB, 1-9", "next, previous or that view"},
    {"Up, Down, j, k", "move"},
    {"PgUp, PgDn, Space", "move by a page"},
    {"Home, End, g, G", "go to the first row or the last line"},
    {"[, ]", "go to the table of the previous or next event"},
    {"Left, Right", "scroll sideways"},
    {"e, +", "fold or unfold this row"},
    {"E, C", "unfold all, fold all"},
    {"d, Enter", "details of this finding or cache line"},
    {"/", "search, in folded rows too"},
    {"n, N", "next or previous match"},
    {"?, h", "this help"},
    {"q, Esc", "go back; q leaves from a view"},
    {"Ctrl-C", "leave"},
};

static struct pane *front_pane(struct browser *browser)
{
    size_t count = browser->overlays.count;

    return count ? &browser->overlays.items[count - 1] : &browser->tabs[browser->tab].pane;
}

static void open_overlay(struct browser *browser, const struct section *section)
{
    const struct pane *behind = front_pane(browser);
    struct pane pane;

    pane_open(&pane, section, false, behind->width, behind->height);
    if (!ARRAY_PUSH(&browser->overlays, pane)) {
        pane_release(&pane);
        browser->failed = true;
    }
}

static void close_overlay(struct browser *browser)
{
    pane_release(&browser->overlays.items[--browser->overlays.count]);
}

static void open_help(struct browser *browser)
{
    struct document *help = &browser->help;

    if (!help->root.children) {
        struct section *facts =
            document_add_facts(help, &help->root, STYLE("Keys", .flags = SECTION_INDENTED));

        for (size_t i = 0; i < LENGTH_OF(key_help); i++) {
            document_add_fact(help, facts, key_help[i].keys, NULL, value_text(key_help[i].meaning));
        }
    }
    if (front_pane(browser)->outline.section == &help->root) {
        close_overlay(browser);
    } else {
        open_overlay(browser, &help->root);
    }
}

static void show_tab(struct browser *browser, size_t index)
{
    const struct tui_options *options = browser->options;
    struct open_tab *tab = &browser->tabs[index];
    struct error error;
    size_t width;
    size_t height;

    while (browser->overlays.count > 0) {
        close_overlay(browser);
    }
    browser->tab = index;
    if (tab->built) {
        return;
    }
    screen_draw(browser->screen, index, NULL, "Working...", "");
    if (!options->tabs[index].build(options->context, &tab->document, &error) ||
        !document_check(&tab->document, &error)) {
        document_release(&tab->document);
        document_add_paragraph(&tab->document, &tab->document.root, NO_STYLE, "Nothing to show: %s",
                               error.message);
    }
    tab->built = true;
    screen_pane_size(browser->screen, &width, &height);
    pane_open(&tab->pane, &tab->document.root, true, width, height);
}

static void draw(struct browser *browser, const char *left)
{
    struct pane *pane = front_pane(browser);
    char right[80];
    size_t width;
    size_t height;

    screen_pane_size(browser->screen, &width, &height);
    pane_resize(pane, width, height);

    size_t count = pane->outline.lines.count;
    size_t position =
        min_u64(pane->has_cursor ? pane->cursor + 1 : pane->top + pane->height, count);

    (void)snprintf(right, sizeof(right), "%zu/%zu  ? keys  q %s", position, count,
                   browser->overlays.count ? "back" : "quit");
    screen_draw(browser->screen, browser->tab, pane, left, right);
    browser->failed |= pane->outline.failed;
}

static void find_match(struct browser *browser, bool backward)
{
    if (strlen(browser->search) < 2) {
        browser->message = "Search with / first";
    } else if (!pane_search(front_pane(browser), browser->search + 1, backward)) {
        browser->message = "Not found";
    }
}

/* Returns where the character before `end` starts. */
static size_t previous_character(const char *text, size_t end)
{
    do {
        end--;
    } while (end > 1 && ((uint8_t)text[end] & 0xc0) == 0x80);
    return end;
}

static void prompt_for_search(struct browser *browser)
{
    char typed[sizeof(browser->search)] = "/";

    for (size_t length = 1; length > 0; typed[length] = '\0') {
        draw(browser, typed);
        int key = screen_read_key(browser->screen);

        if (key == PRESSED_STOP || key == PRESSED_CONTROL_C || key == PRESSED_ESCAPE) {
            browser->done = key == PRESSED_STOP;
            return;
        }
        if (key == PRESSED_ENTER) {
            if (length > 1) {
                memcpy(browser->search, typed, sizeof(typed));
            }
            find_match(browser, false);
            return;
        }
        if (key == PRESSED_BACKSPACE) {
            length = previous_character(typed, length);
        } else if (key >= ' ' && key < PRESSED_UP && length + 1 < sizeof(typed)) {
            typed[length++] = (char)key;
        }
    }
}

static void open_detail(struct browser *browser, bool or_toggle)
{
    struct pane *pane = front_pane(browser);
    const struct section *detail = pane->has_cursor ? pane_detail(pane) : NULL;

    if (detail) {
        open_overlay(browser, detail);
    } else if (or_toggle && pane->has_cursor) {
        pane_toggle(pane);
    } else {
        browser->message = "No details here: choose a finding or a cache line";
    }
}

/* False if the key is not one that moves or folds. */
static bool change_pane(struct pane *pane, int key)
{
    switch (key) {
    case PRESSED_UP:
    case 'k':
        pane_move(pane, -1);
        return true;
    case PRESSED_DOWN:
    case 'j':
        pane_move(pane, 1);
        return true;
    case PRESSED_PAGE_UP:
        pane_turn_page(pane, -1);
        return true;
    case PRESSED_PAGE_DOWN:
    case ' ':
        pane_turn_page(pane, 1);
        return true;
    case PRESSED_HOME:
    case 'g':
        pane_go_home(pane);
        return true;
    case PRESSED_END:
    case 'G':
        pane_move(pane, (ptrdiff_t)pane->outline.lines.count);
        return true;
    case '[':
    case ']':
        pane_go_to_table(pane, key == '[');
        return true;
    case PRESSED_LEFT:
    case PRESSED_RIGHT:
        pane_scroll_sideways(pane, key == PRESSED_LEFT ? -SIDEWAYS_STEP : SIDEWAYS_STEP);
        return true;
    case 'e':
    case '+':
        pane_toggle(pane);
        return true;
    case 'E':
    case 'C':
        pane_fold_all(pane, key == 'C');
        return true;
    default:
        return false;
    }
}

static void change_view(struct browser *browser, int key)
{
    size_t count = browser->options->tab_count;

    switch (key) {
    case '\t':
    case PRESSED_BACK_TAB:
        show_tab(browser, (browser->tab + (key == '\t' ? 1 : count - 1)) % count);
        break;
    case 'd':
    case PRESSED_ENTER:
        open_detail(browser, key == PRESSED_ENTER);
        break;
    case '/':
        prompt_for_search(browser);
        break;
    case 'n':
    case 'N':
        find_match(browser, key == 'N');
        break;
    case '?':
    case 'h':
        open_help(browser);
        break;
    case 'q':
    case PRESSED_ESCAPE:
        browser->done = key == 'q' && browser->overlays.count == 0;
        if (browser->overlays.count > 0) {
            close_overlay(browser);
        }
        break;
    case PRESSED_CONTROL_C:
    case PRESSED_STOP:
        browser->done = true;
        break;
    default:
        if (key >= '1' && key <= '9' && (size_t)(key - '1') < count) {
            show_tab(browser, (size_t)(key - '1'));
        }
        break;
    }
}

static void browser_release(struct browser *browser)
{
    screen_close(browser->screen);
    while (browser->overlays.count > 0) {
        close_overlay(browser);
    }
    for (size_t i = 0; browser->tabs && i < browser->options->tab_count; i++) {
        pane_release(&browser->tabs[i].pane);
        document_release(&browser->tabs[i].document);
    }
    free(browser->overlays.items);
    free(browser->tabs);
    document_release(&browser->help);
}

bool tui_run(const struct tui_options *options, struct error *error)
{
    struct browser browser CLEANUP(browser_release) = {
        .options = options,
        .tabs = array_new(options->tab_count, sizeof(struct open_tab)),
    };

    if (!browser.tabs) {
        return failure_memory(error);
    }
    if (!screen_open(options, &browser.screen, error)) {
        return false;
    }
    show_tab(&browser, options->first_tab);
    while (!browser.done && !browser.failed) {
        draw(&browser, browser.message ? browser.message : options->status);
        int key = screen_read_key(browser.screen);

        browser.message = NULL;
        if (!change_pane(front_pane(&browser), key)) {
            change_view(&browser, key);
        }
    }
    return !browser.failed || failure_memory(error);
}
