// Two atomic members of one C++ object, one of them inherited.
#include "pinned.h"

#include <atomic>
#include <memory>

namespace cache {

struct Lookups {
    std::atomic<long> hits{0};
};

class LINE_ALIGNED Statistics : public Lookups {
public:
    __attribute__((noinline)) void hit() { hits++; }
    __attribute__((noinline)) void evict() { evictions++; }

private:
    std::atomic<long> evictions APART{0};
};

} // namespace cache

static void count(int worker, void *data)
{
    auto &statistics = *static_cast<cache::Statistics *>(data);

    for (int i = 0; i < BATCH; i++) {
        worker ? statistics.evict() : statistics.hit();
    }
}

int main(int, char **argv)
{
    return run_workers(argv, count, std::make_unique<cache::Statistics>().get());
}
