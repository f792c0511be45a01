/* Each parcel is worked on by one thread, and milliseconds later by the other, in another field. */
#include "pinned.h"

enum {
    PARCELS = 1024,
    PARCELS_PER_MS = 25,
    LAG = 100,
};

struct parcel {
    long steps[WORKERS] LINE_ALIGNED;
} parcels[PARCELS];

static void work(int worker, void *unused)
{
    long turn = (long)(now_ms() * PARCELS_PER_MS) + worker * LAG;

    for (int i = 0; i < 500; i++) {
        __atomic_fetch_add(&parcels[turn % PARCELS].steps[worker], 1, __ATOMIC_RELAXED);
    }
}

int main(int argc, char **argv)
{
    return run_workers(argv, work, NULL);
}
