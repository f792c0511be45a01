#include "cli/sources/progress.h"

#include <stdio.h>

#include "common/util/timestamp.h"

#define FIRST_DRAW_NS (NS_PER_SECOND / 2)
#define REDRAW_NS (NS_PER_SECOND / 10)

void progress_start(struct progress *progress, size_t total, bool quiet)
{
    *progress = (struct progress){
        .enabled = !quiet && isatty(STDERR_FILENO),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .total = total,
        .next_draw_ns = timestamp_monotonic() + FIRST_DRAW_NS,
    };
}

static void draw(const struct progress *progress)
{
    static const char full[] = "##############################";
    const int width = sizeof(full) - 1;
    double fraction = progress->done / (double)progress->total;

    /* Back to the first column afterwards, so that a warning overwrites the bar. */
    (void)fprintf(stderr, "\033[KReading [%-*.*s] %3.0f%%\r", width, (int)(fraction * width), full,
                  100 * fraction);
}

void progress_set_share(void *share, double fraction)
{
    struct progress_share *own = share;
    struct progress *progress = own->progress;

    if (!progress->enabled) {
        return;
    }
    pthread_mutex_lock(&progress->lock);
    if (fraction > own->done) {
        progress->done += fraction - own->done;
        own->done = fraction;
    }
    uint64_t now_ns = timestamp_monotonic();
    if (now_ns >= progress->next_draw_ns) {
        progress->next_draw_ns = now_ns + REDRAW_NS;
        progress->drawn = true;
        draw(progress);
    }
    pthread_mutex_unlock(&progress->lock);
}

void progress_stop(struct progress *progress)
{
    if (progress->drawn) {
        (void)fputs("\033[K", stderr);
    }
}
