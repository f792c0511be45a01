/*
 * Preloaded, this numbers a process's allocations from 1 and makes chosen ones fail.
 *
 *   FAIL_FIRST, FAIL_LAST   the numbers that fail
 *   FAIL_LOG                a file for each allocation's call stack, followed by an empty line
 */
#define _GNU_SOURCE
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    FRAME_LIMIT = 64
};

/* glibc's own names for them, which need no dlsym. */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t nmemb, size_t size);
void *__libc_realloc(void *ptr, size_t size);
void *__libc_memalign(size_t alignment, size_t size);

static bool started;
static unsigned long first_to_fail;
static unsigned long last_to_fail;
static atomic_ulong allocations;
static int log_file = -1;
static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;

static unsigned long number_in(const char *variable)
{
    const char *text = getenv(variable);

    return text ? strtoul(text, NULL, 10) : 0;
}

__attribute__((constructor)) static void start(void)
{
    const char *log_path = getenv("FAIL_LOG");
    void *frame;

    if (log_path) {
        log_file = open(log_path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
        (void)backtrace(&frame, 1); /* its first call allocates */
    }
    first_to_fail = number_in("FAIL_FIRST");
    last_to_fail = number_in("FAIL_LAST");
    started = true;
}

static void log_stack(void)
{
    void *frames[FRAME_LIMIT];

    pthread_mutex_lock(&log_lock);
    backtrace_symbols_fd(frames, backtrace(frames, FRAME_LIMIT), log_file);
    if (write(log_file, "\n", 1) != 1) {
        abort();
    }
    pthread_mutex_unlock(&log_lock);
}

static bool must_fail(void)
{
    if (!started) {
        return false;
    }
    unsigned long number = ++allocations;
    if (log_file >= 0) {
        log_stack();
    }
    if (number < first_to_fail || number > last_to_fail) {
        return false;
    }
    errno = ENOMEM;
    return true;
}

void *malloc(size_t size)
{
    return must_fail() ? NULL : __libc_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
    return must_fail() ? NULL : __libc_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
    return must_fail() ? NULL : __libc_realloc(ptr, size);
}

void *aligned_alloc(size_t alignment, size_t size)
{
    return must_fail() ? NULL : __libc_memalign(alignment, size);
}

void *mmap(void *addr, size_t len, int prot, int flags, int fd, off_t offset)
{
    if (must_fail()) {
        return MAP_FAILED;
    }
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): syscall returns the address as a number */
    return (void *)syscall(SYS_mmap, addr, len, prot, flags, fd, offset);
}

void *mmap64(void *addr, size_t len, int prot, int flags, int fd, off64_t offset)
    __attribute__((alias("mmap")));
