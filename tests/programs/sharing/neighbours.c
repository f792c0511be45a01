/* Two unrelated globals that the linker put side by side. Needs -fno-toplevel-reorder. */
#include "pinned.h"

int errors LINE_ALIGNED;
int retries APART;

static void count(int worker, void *unused)
{
    int *counter = worker ? &retries : &errors;

    for (int i = 0; i < BATCH; i++) {
        __atomic_fetch_add(counter, 1, __ATOMIC_SEQ_CST);
    }
}

int main(int argc, char **argv)
{
    return run_workers(argv, count, NULL);
}
