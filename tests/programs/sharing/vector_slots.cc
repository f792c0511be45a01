// A std::vector with one element for each thread.
#include "pinned.h"

#include <atomic>
#include <vector>

struct Shard {
    std::atomic<int> served APART{0};
};

static void serve(int worker, void *data)
{
    auto &shards = *static_cast<std::vector<Shard> *>(data);

    for (int i = 0; i < BATCH; i++) {
        shards[worker].served.fetch_add(1, std::memory_order_relaxed);
    }
}

int main(int, char **argv)
{
    std::vector<Shard> shards(WORKERS);

    return run_workers(argv, serve, &shards);
}
