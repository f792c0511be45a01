/* Threads that only store, and never read what they wrote. */
#include "pinned.h"

struct heartbeats {
    volatile long network;
    volatile long disk APART;
} heartbeats LINE_ALIGNED;

static void beat(int worker, void *unused)
{
    volatile long *mine = worker ? &heartbeats.disk : &heartbeats.network;

    for (int i = 0; i < BATCH; i++) {
        *mine = i;
    }
}

int main(int argc, char **argv)
{
    return run_workers(argv, beat, NULL);
}
