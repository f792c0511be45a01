/* No contention: two processes use one address, each in its own copy of a global. */
#include "pinned.h"

#include <sys/wait.h>
#include <unistd.h>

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
    if (fork() == 0) {
        run_job(&jobs[1]);
        return 0;
    }
    run_job(&jobs[0]);
    return wait(NULL) < 0;
}
