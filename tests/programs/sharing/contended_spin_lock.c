/* True sharing: a spin lock on the heap. */
#include "pinned.h"

struct gate {
    int held;
    long passed;
};

static void pass(int worker, void *data)
{
    struct gate *gate = data;

    for (int i = 0; i < BATCH; i++) {
        while (__atomic_exchange_n(&gate->held, 1, __ATOMIC_ACQUIRE)) {
            while (__atomic_load_n(&gate->held, __ATOMIC_RELAXED)) {
            }
        }
        gate->passed++;
        __atomic_store_n(&gate->held, 0, __ATOMIC_RELEASE);
    }
}

int main(int argc, char **argv)
{
    return run_workers(argv, pass, calloc(1, sizeof(struct gate)));
}
