/*
 * steady_work KIND MILLISECONDS FILE
 *
 * Two pinned workers repeat one kind of work, and count their batches in a file that another
 * process can watch. Nothing is shared between them.
 */
#include "sharing/pinned.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

enum {
    TABLE_SLOTS = 4096,
    REQUESTS = 200,
    PAGE_BYTES = 4096,
    FAULTED_BYTES = 64 * PAGE_BYTES,
};

struct progress {
    LINE_ALIGNED volatile unsigned long batches;
    unsigned long counter;
};

/* As a server does: read a request, look its key up, and write the reply. */
static void serve(int worker, void *data)
{
    static __thread unsigned table[TABLE_SLOTS];
    static __thread unsigned key;
    struct progress *progress = (struct progress *)data + worker;
    char text[64];

    for (int i = 0; i < REQUESTS; i++) {
        (void)snprintf(text, sizeof(text), "GET /items/%u", key++);
        unsigned long item = strtoul(strrchr(text, '/') + 1, NULL, 10);
        unsigned *slot = &table[item * 2654435761U % TABLE_SLOTS];

        *slot += (unsigned)snprintf(text, sizeof(text), "200 OK %lu %u", item, *slot);
    }
    progress->batches++;
}

static void count(int worker, void *data)
{
    struct progress *progress = (struct progress *)data + worker;

    for (int i = 0; i < BATCH; i++) {
        __atomic_fetch_add(&progress->counter, 1, __ATOMIC_RELAXED);
    }
    progress->batches++;
}

static void fault(int worker, void *data)
{
    static __thread _Alignas(PAGE_BYTES) char pages[FAULTED_BYTES];

    for (int offset = 0; offset < FAULTED_BYTES; offset += PAGE_BYTES) {
        ((volatile char *)pages)[offset] = 1;
    }
    (void)madvise(pages, FAULTED_BYTES, MADV_DONTNEED);
    ((struct progress *)data)[worker].batches++;
}

int main(int argc, char **argv)
{
    int file = argc == 4 ? open(argv[3], O_RDWR) : -1;
    void *progress = mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);

    if (progress == MAP_FAILED) {
        return 2;
    }
    if (strcmp(argv[1], "requests") == 0) {
        return run_workers(argv + 1, serve, progress);
    }
    return run_workers(argv + 1, strcmp(argv[1], "atomics") == 0 ? count : fault, progress);
}
