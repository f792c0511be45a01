/* A global array with one slot for each thread. */
#include "pinned.h"

struct slot {
    volatile unsigned hits APART;
} slots[8] LINE_ALIGNED;

static void count(int worker, void *unused)
{
    for (int i = 0; i < BATCH; i++) {
        slots[worker].hits += i & 1;
    }
}

int main(int argc, char **argv)
{
    return run_workers(argv, count, NULL);
}
