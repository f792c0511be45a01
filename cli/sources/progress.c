#include "cli/sources/progress.h"

#include <stdio.h>

#include "common/util/timestamp.h"

#define FIRST_DRAW_NS (NS_PER_SECOND / 2)
#define REDRAW_NS (NS_PER_SECOND / 10)

static void draw(void *context, double fraction)
{
    static const char full[] = "##############################";
    const int width = sizeof(full) - 1;
    struct progress_bar *bar = context;
    uint64_t now_ns = timestamp_monotonic();

    if (now_ns < bar->next_draw_ns) {
        return;
    }
    *bar = (struct progress_bar){.next_draw_ns = now_ns + REDRAW_NS, .drawn = true};
    /* Back to the first column afterwards, so that a warning overwrites the bar. */
    (void)fprintf(stderr, "\033[KReading [%-*.*s] %3.0f%%\r", width, (int)(fraction * width), full,
                  100 * fraction);
}

struct source_progress progress_bar_start(struct progress_bar *bar, bool quiet)
{
    *bar = (struct progress_bar){.next_draw_ns = timestamp_monotonic() + FIRST_DRAW_NS};
    return (struct source_progress){!quiet && isatty(STDERR_FILENO) ? draw : NULL, bar};
}

void progress_bar_erase(const struct progress_bar *bar)
{
    if (bar->drawn) {
        (void)fputs("\033[K", stderr);
    }
}
