/* True sharing, spread thinly: both threads count in all the bins of a table. */
#include "pinned.h"

int bins[1024] LINE_ALIGNED;

static void count(int worker, void *unused)
{
    static __thread unsigned state;
    unsigned random = state + (unsigned)worker;

    for (int i = 0; i < BATCH; i++) {
        random = random * 1664525 + 1013904223;
        __atomic_fetch_add(&bins[random >> 22], 1, __ATOMIC_RELAXED);
    }
    state = random;
}

int main(int argc, char **argv)
{
    return run_workers(argv, count, NULL);
}
