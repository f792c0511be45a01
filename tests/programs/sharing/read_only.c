/* No contention: the threads read different fields of one writable line. */
#include "pinned.h"

struct settings {
    volatile long timeout;
    volatile long retries;
} settings LINE_ALIGNED = {500, 3};

static void consult(int worker, void *unused)
{
    volatile long *setting = worker ? &settings.retries : &settings.timeout;
    long sum = 0;

    for (int i = 0; i < BATCH; i++) {
        sum += *setting;
    }
    __asm__ volatile("" : : "r"(sum));
}

int main(int argc, char **argv)
{
    return run_workers(argv, consult, NULL);
}
