/* Two locked counters in one struct on the heap. */
#include "pinned.h"

struct traffic {
    long received;
    long sent APART;
};

static void count(int worker, void *data)
{
    struct traffic *traffic = data;

    if (worker == 0) {
        for (int i = 0; i < BATCH; i++) {
            __atomic_fetch_add(&traffic->received, 1, __ATOMIC_RELAXED);
        }
    } else {
        for (int i = 0; i < BATCH; i++) {
            __atomic_fetch_add(&traffic->sent, 1, __ATOMIC_RELAXED);
        }
    }
}

int main(int argc, char **argv)
{
    return run_workers(argv, count, aligned_alloc(128, 256));
}
