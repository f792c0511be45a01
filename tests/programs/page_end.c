/*
 * False sharing that the timer can see under emulation too. QEMU takes an interrupt only between
 * blocks of code, so the access is the last instruction of its page. x86-64 only.
 *
 * Built with -DNAME=x, it has x_bump write to the fields of x_counters. It runs for as many
 * milliseconds as its argument says. With -DTURN=n it works only in the nth tenth of each second,
 * so that several programs can each have both CPUs.
 */
#include "sharing/pinned.h"

#define JOINED(a, b) a##b
#define NAMED(prefix, suffix) JOINED(prefix, suffix)
#define QUOTED(word) #word
#define TEXT(word) QUOTED(word)
#define COUNTERS NAMED(NAME, _counters)
#define BUMP NAMED(NAME, _bump)

struct counters {
    long sent;
    long received;
} COUNTERS LINE_ALIGNED;

void BUMP(long *counter);

/* clang-format off */
__asm__(".pushsection .text\n"
        ".balign 4096\n"
        ".skip 4096 - 5, 0xcc\n"
        ".type " TEXT(BUMP) ", @function\n"
        TEXT(BUMP) ": lock addq $1, (%rdi)\n"
        "ret\n"
        ".size " TEXT(BUMP) ", . - " TEXT(BUMP) "\n"
        ".popsection");
/* clang-format on */

static void count(int worker, void *unused)
{
#ifdef TURN
    long wait_ms = (1000 + 100 * TURN - (long)now_ms() % 1000) % 1000;

    if (wait_ms <= 900) {
        nanosleep(&(struct timespec){.tv_nsec = wait_ms * 1000000}, NULL);
    }
#endif
    for (int i = 0; i < BATCH; i++) {
        BUMP(worker == 0 ? &COUNTERS.sent : &COUNTERS.received);
    }
}

int main(int argc, char **argv)
{
    return run_workers(argv, count, NULL);
}
