/* Each thread sums its points into its own element of a heap array. */
#include "pinned.h"

struct sums {
    long x APART;
    long y;
    long xy;
};

static unsigned char points[BATCH][2];

/* Bytes may alias anything, so the sums are written back for every point. */
__attribute__((noipa)) static void accumulate(struct sums *sums, const unsigned char *point)
{
    for (int i = 0; i < BATCH; i++, point += 2) {
        sums->x += point[0];
        sums->y += point[1];
        sums->xy += point[0] * point[1];
    }
}

static void fit(int worker, void *data)
{
    accumulate((struct sums *)data + worker, points[0]);
}

int main(int argc, char **argv)
{
    return run_workers(argv, fit, aligned_alloc(128, 256));
}
