#include "collector/symbols/mapped_file.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static void replace_lost_page(int number, siginfo_t *fault, void *context)
{
    size_t page_bytes = (size_t)getpagesize();
    char *page = (char *)fault->si_addr - (uintptr_t)fault->si_addr % page_bytes;
    int saved_errno = errno;

    (void)context;
    if (fault->si_code != BUS_ADRERR ||
        mmap(page, page_bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
            MAP_FAILED) {
        (void)signal(number, SIG_DFL);
        (void)raise(number);
    }
    errno = saved_errno;
}

void mapped_file_catch_faults(void)
{
    const struct sigaction action = {.sa_sigaction = replace_lost_page, .sa_flags = SA_SIGINFO};

    (void)sigaction(SIGBUS, &action, NULL);
}

/* A replaced page splits the map, and /proc lists a file's map only under its exact bounds. */
bool mapped_file_is_whole(Elf *elf)
{
    size_t size = 0;
    uintptr_t start = (uintptr_t)elf_rawfile(elf, &size);
    struct stat status;
    char path[64];

    (void)snprintf(path, sizeof(path), "/proc/self/map_files/%" PRIxPTR "-%" PRIxPTR, start,
                   start + size + -size % (size_t)getpagesize());
    return lstat(path, &status) == 0;
}
