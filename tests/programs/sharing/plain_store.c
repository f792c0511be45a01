/* One thread reads a setting. The other computes, and now and then stores beside it, unlocked. */
#include "pinned.h"

struct session {
    volatile long quota;
    volatile long touched APART;
} session LINE_ALIGNED = {1024};

__attribute__((noipa)) static void touch(struct session *touched, long value)
{
    touched->touched = value;
}

static void work(int worker, void *unused)
{
    unsigned long state = 1;

    for (int i = 0; i < BATCH; i++) {
        if (worker == 0) {
            state += i < session.quota;
            continue;
        }
        for (int round = 0; round < 50; round++) {
            state = state * state + 3;
        }
        touch(&session, i);
    }
    __asm__ volatile("" : : "r"(state));
}

int main(int argc, char **argv)
{
    return run_workers(argv, work, NULL);
}
