/* True sharing: each thread writes its own field, and also reads the other's. */
#include "pinned.h"

struct mailbox {
    volatile long sent;
    volatile long acknowledged;
} mailbox LINE_ALIGNED;

static void exchange(int worker, void *unused)
{
    for (int i = 0; i < BATCH; i++) {
        if (worker == 0 && mailbox.sent - mailbox.acknowledged < 64) {
            mailbox.sent++;
        } else if (worker == 1 && mailbox.acknowledged < mailbox.sent) {
            mailbox.acknowledged++;
        }
    }
}

int main(int argc, char **argv)
{
    return run_workers(argv, exchange, NULL);
}
