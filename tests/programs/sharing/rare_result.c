/* Each thread keeps reading its task, and stores its result beside both only after a long loop. */
#include "pinned.h"

struct task {
    volatile unsigned long factor;
    volatile unsigned long result;
} tasks[WORKERS] LINE_ALIGNED = {{3}, {5}};

static void work(int worker, void *unused)
{
    unsigned long state = 1;

    for (int i = 0; i < 20 * BATCH; i++) {
        state += tasks[worker].factor;
    }
    tasks[worker].result = state;
}

int main(int argc, char **argv)
{
    return run_workers(argv, work, NULL);
}
