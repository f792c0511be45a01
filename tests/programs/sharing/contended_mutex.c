/* True sharing: one mutex, with the data that it guards beside it. */
#include "pinned.h"

struct account {
    pthread_mutex_t lock;
    long balance;
} account LINE_ALIGNED = {PTHREAD_MUTEX_INITIALIZER};

static void deposit(int worker, void *unused)
{
    for (int i = 0; i < BATCH; i++) {
        pthread_mutex_lock(&account.lock);
        account.balance++;
        pthread_mutex_unlock(&account.lock);
    }
}

int main(int argc, char **argv)
{
    return run_workers(argv, deposit, NULL);
}
