/* No contention: the counters share a line, but their threads share a CPU. */
#include "pinned.h"

long counters[WORKERS] LINE_ALIGNED;

static void count(int worker, void *unused)
{
    for (int i = 0; i < BATCH; i++) {
        __atomic_fetch_add(&counters[worker], 1, __ATOMIC_RELAXED);
    }
}

int main(int argc, char **argv)
{
    struct job jobs[WORKERS];

    plan_jobs(jobs, argv, count, NULL);
    jobs[1].cpu = jobs[0].cpu;
    return run_jobs(jobs);
}
