/* Two processes map one file, at different addresses, and each counts in its own field. */
#include "pinned.h"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

struct board {
    long produced;
    long consumed APART;
};

static void count(int worker, void *data)
{
    struct board *board = data;

    for (int i = 0; i < BATCH; i++) {
        if (worker == 0) {
            __atomic_fetch_add(&board->produced, 1, __ATOMIC_RELAXED);
        } else {
            __atomic_fetch_add(&board->consumed, 2, __ATOMIC_RELAXED);
        }
    }
}

int main(int argc, char **argv)
{
    struct job jobs[WORKERS];
    int file = memfd_create("board", 0);

    if (ftruncate(file, 4096) != 0) {
        return 1;
    }
    plan_jobs(jobs, argv, count, mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0));
    if (fork() == 0) {
        jobs[1].data = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
        run_job(&jobs[1]);
        return 0;
    }
    run_job(&jobs[0]);
    return wait(NULL) < 0;
}
