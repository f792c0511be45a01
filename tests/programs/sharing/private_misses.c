/* No contention: each thread misses the cache all over its own half of an array. */
#include "pinned.h"

enum {
    CELLS = 8 << 20
};

static void scatter(int worker, void *data)
{
    static __thread unsigned state;
    volatile long *cells = (long *)data + worker * CELLS;
    unsigned random = state;

    for (int i = 0; i < BATCH; i++) {
        random = random * 1664525 + 1013904223;
        random += (unsigned)cells[random >> 9]++ & 2;
    }
    state = random;
}

int main(int argc, char **argv)
{
    return run_workers(argv, scatter, calloc(WORKERS * CELLS, sizeof(long)));
}
