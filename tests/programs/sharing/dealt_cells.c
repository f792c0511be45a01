/* The cells of a large array are dealt to the threads in turn. Padded, each thread has a half. */
#include "pinned.h"

enum {
    CELLS = 8192
};

volatile long cells[CELLS] LINE_ALIGNED;

static void work(int worker, void *unused)
{
    for (int i = 0; i < CELLS / WORKERS; i++) {
#ifdef PADDED
        cells[worker * (CELLS / WORKERS) + i]++;
#else
        cells[i * WORKERS + worker]++;
#endif
    }
}

int main(int argc, char **argv)
{
    return run_workers(argv, work, NULL);
}
