/* A plain load and store of two fields of one global. */
#include "pinned.h"

struct totals {
    volatile long orders;
    volatile long refunds APART;
} totals LINE_ALIGNED;

static void count(int worker, void *unused)
{
    for (int i = 0; i < BATCH; i++) {
        if (worker == 0) {
            totals.orders++;
        } else {
            totals.refunds++;
        }
    }
}

int main(int argc, char **argv)
{
    return run_workers(argv, count, NULL);
}
