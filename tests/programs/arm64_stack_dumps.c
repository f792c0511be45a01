/*
 * Linked into an arm64 program, it writes to standard output what perf would sample on each tick of
 * a timer: x29, x30, sp and pc, the number of bytes of stack, and those bytes.
 */
#define _GNU_SOURCE
#include <signal.h>
#include <stdint.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

enum {
    TICK_MICROSECONDS = 1000,
    MOST_DUMPS = 2000,
    MOST_STACK_BYTES = 16384,
};

static uintptr_t stack_end;
static int dumps;

static void dump(int number, siginfo_t *info, void *context)
{
    (void)number;
    (void)info;
#ifdef __aarch64__
    const mcontext_t *state = &((const ucontext_t *)context)->uc_mcontext;
    uint64_t used = stack_end - state->sp;
    uint64_t head[] = {state->regs[29], state->regs[30], state->sp, state->pc,
                       used < MOST_STACK_BYTES ? used : MOST_STACK_BYTES};

    if (dumps++ < MOST_DUMPS && (write(STDOUT_FILENO, head, sizeof(head)) < 0 ||
                                 write(STDOUT_FILENO, (const void *)state->sp, head[4]) < 0)) {
        _exit(1);
    }
#else
    (void)context;
    dumps++;
#endif
}

__attribute__((constructor)) static void start_timer(int argc, char **argv)
{
    const struct timeval tick = {.tv_usec = TICK_MICROSECONDS};

    (void)argc;
    stack_end = (uintptr_t)argv;
    (void)sigaction(SIGALRM,
                    &(struct sigaction){.sa_sigaction = dump, .sa_flags = SA_SIGINFO | SA_RESTART},
                    NULL);
    (void)setitimer(ITIMER_REAL, &(struct itimerval){tick, tick}, NULL);
}
