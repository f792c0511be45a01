/* The workers' results lie in an array on the main thread's stack. */
#include "pinned.h"

struct result {
    volatile long matches APART;
};

static void search(int worker, void *data)
{
    struct result *result = (struct result *)data + worker;

    for (unsigned i = 0; i < BATCH; i++) {
        result->matches += i * 2654435761U >> 31;
    }
}

int main(int argc, char **argv)
{
    struct result results[WORKERS] LINE_ALIGNED = {0};

    return run_workers(argv, search, results);
}
