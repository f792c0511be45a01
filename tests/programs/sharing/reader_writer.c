/* One thread only reads a setting; the other writes the field beside it. */
#include "pinned.h"

struct limits {
    volatile long max_connections;
    long epoch APART;
} limits LINE_ALIGNED = {1024};

static void work(int worker, void *unused)
{
    long admitted = 0;

    for (int i = 0; i < BATCH; i++) {
        if (worker == 0) {
            admitted += i < limits.max_connections;
        } else {
            __atomic_fetch_add(&limits.epoch, 1, __ATOMIC_RELAXED);
        }
    }
    __asm__ volatile("" : : "r"(admitted));
}

int main(int argc, char **argv)
{
    return run_workers(argv, work, NULL);
}
