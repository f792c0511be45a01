/* No contention: the counters share a line, but one thread starts when the other is done. */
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
    jobs[0].until_ms = jobs[1].from_ms = (jobs[0].from_ms + jobs[0].until_ms) / 2;
    return run_jobs(jobs);
}
