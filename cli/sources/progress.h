/* A progress bar on standard error, if that is a terminal and the work takes a while. */
#ifndef CLI_SOURCES_PROGRESS_H
#define CLI_SOURCES_PROGRESS_H

#include <pthread.h>

#include "common/util/basics.h"

struct progress {
    bool enabled;
    pthread_mutex_t lock;
    size_t total;
    double done;
    uint64_t next_draw_ns;
    bool drawn;
};

/* One of the `total` pieces of work. */
struct progress_share {
    struct progress *progress;
    double done;
};

void progress_start(struct progress *progress, size_t total, bool quiet);

/* `share` is a struct progress_share. Safe from many threads. */
void progress_set_share(void *share, double fraction);

/* Erases the bar. */
void progress_stop(struct progress *progress);

#endif
