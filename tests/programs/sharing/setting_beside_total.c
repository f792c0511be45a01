/* Both threads add to one total now and then, and read the setting beside it all the time. */
#include "pinned.h"

struct meter {
    long total;
    volatile unsigned long scale;
} meter LINE_ALIGNED = {0, 3};

static void work(int worker, void *unused)
{
    unsigned long state = 1;

    for (int i = 0; i < BATCH; i++) {
        for (int round = 0; round < 10; round++) {
            state = state * state + 3;
        }
        state += meter.scale;
        if (i % 10 == 0) {
            __atomic_fetch_add(&meter.total, 1, __ATOMIC_RELAXED);
        }
    }
    __asm__ volatile("" : : "r"(state));
}

int main(int argc, char **argv)
{
    return run_workers(argv, work, NULL);
}
