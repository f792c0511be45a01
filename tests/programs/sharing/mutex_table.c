/* Both threads take random mutexes of a large table, each on lines of its own. */
#include "pinned.h"

enum {
    ROWS = 1024
};

struct row {
    pthread_mutex_t lock LINE_ALIGNED;
    long visits;
} rows[ROWS];

static void work(int worker, void *unused)
{
    unsigned long state = (unsigned long)(now_ms() * 1e6) + worker;

    for (int i = 0; i < BATCH; i++) {
        state = state * 2862933555777941757UL + 3037000493UL;

        struct row *row = &rows[(state >> 33) % ROWS];
        pthread_mutex_lock(&row->lock);
        row->visits++;
        pthread_mutex_unlock(&row->lock);
    }
}

int main(int argc, char **argv)
{
    return run_workers(argv, work, NULL);
}
