#define _GNU_SOURCE
#include "watch.h"

#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum {
    POOL_BYTES = 1 << 16,
    TRAP_FLAG = 0x100,
};

static char *pool;
static size_t pool_used;
static unsigned long load_bias;

long unknown_number(long number)
{
    return number;
}

void *watched_memory(size_t bytes)
{
    if (!pool) {
        pool = mmap(NULL, POOL_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    }
    size_t start = pool_used;
    pool_used += (bytes + 63) / 64 * 64;
    if (pool == MAP_FAILED || pool_used > POOL_BYTES) {
        abort();
    }
    return pool + start;
}

void watch_leaf(const volatile void *address, size_t bytes, const char *path)
{
    printf("leaf %lx %zu %s\n", (unsigned long)address, bytes, path);
}

static void protect(int protection)
{
    if (mprotect(pool, POOL_BYTES, protection) != 0) {
        abort();
    }
}

/* A fault lets one instruction through, and the trap after it closes the pages again. */
static void on_signal(int number, siginfo_t *info, void *context)
{
#ifdef __x86_64__
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;

    if (number == SIGTRAP) {
        registers[REG_EFL] &= ~TRAP_FLAG;
        protect(PROT_NONE);
        return;
    }
    if ((size_t)((char *)info->si_addr - pool) >= POOL_BYTES) {
        abort();
    }
    printf("access %lx %lx\n", (unsigned long)registers[REG_RIP] - load_bias,
           (unsigned long)info->si_addr);
    registers[REG_EFL] |= TRAP_FLAG;
    protect(PROT_READ | PROT_WRITE);
#endif
}

static int note_bias(struct dl_phdr_info *object, size_t size, void *unused)
{
    load_bias = object->dlpi_addr;
    return 1;
}

void watch_begin(void)
{
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO};

    dl_iterate_phdr(note_bias, NULL);
    if (sigaction(SIGSEGV, &action, NULL) != 0 || sigaction(SIGTRAP, &action, NULL) != 0) {
        abort();
    }
    protect(PROT_NONE);
}

void watch_end(void)
{
    protect(PROT_READ | PROT_WRITE);
}
