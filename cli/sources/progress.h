/* A progress bar on standard error, if that is a terminal and the work takes a while. */
#ifndef CLI_SOURCES_PROGRESS_H
#define CLI_SOURCES_PROGRESS_H

#include "collector/sources/sources.h"

struct progress_bar {
    uint64_t next_draw_ns;
    bool drawn;
};

/* What a reading of sources is to report to. It borrows the bar. */
struct source_progress progress_bar_start(struct progress_bar *bar, bool quiet);

void progress_bar_erase(const struct progress_bar *bar);

#endif
