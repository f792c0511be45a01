/* Each thread has a spin lock to itself, and the stalls are in the C library. */
#include "pinned.h"

struct stripe {
    pthread_spinlock_t lock APART;
    long entries;
} stripes[WORKERS] LINE_ALIGNED;

static void insert(int worker, void *unused)
{
    for (int i = 0; i < BATCH; i++) {
        pthread_spin_lock(&stripes[worker].lock);
        stripes[worker].entries++;
        pthread_spin_unlock(&stripes[worker].lock);
    }
}

int main(int argc, char **argv)
{
    for (int i = 0; i < WORKERS; i++) {
        pthread_spin_init(&stripes[i].lock, PTHREAD_PROCESS_PRIVATE);
    }
    return run_workers(argv, insert, NULL);
}
