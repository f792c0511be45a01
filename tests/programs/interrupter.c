/*
 * For LD_PRELOAD: sends the process INTERRUPT_SIGNAL just before the INTERRUPT_STEP-th of its calls
 * that sync, name or remove a file. With INTERRUPT_NO_LINKS it cannot name an unnamed file.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

static long setting(const char *name)
{
    const char *text = getenv(name);

    return text ? strtol(text, NULL, 10) : 0;
}

static void step(void)
{
    static atomic_long steps;

    if (++steps == setting("INTERRUPT_STEP")) {
        (void)kill(getpid(), (int)setting("INTERRUPT_SIGNAL"));
    }
}

int fsync(int fd)
{
    (void)fd;
    step();
    return 0; /* no test outlives a power cut */
}

int rename(const char *old, const char *new)
{
    step();
    return REAL(rename)(old, new);
}

int remove(const char *filename)
{
    step();
    return REAL(remove)(filename);
}

int unlink(const char *name)
{
    step();
    return REAL(unlink)(name);
}

int linkat(int fromfd, const char *from, int tofd, const char *to, int flags)
{
    step();
    if (setting("INTERRUPT_NO_LINKS")) {
        errno = EPERM;
        return -1;
    }
    return REAL(linkat)(fromfd, from, tofd, to, flags);
}
