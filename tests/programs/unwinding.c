/* Spends its time below the kinds of frames that an unwinder meets. Build it with -O2. */
#include <signal.h>
#include <stdlib.h>

#define APART __attribute__((noipa))

enum {
    ROUNDS = 20000000,
    NUMBERS = 200000,
    LAZY_CALLS = 300000,
};

static volatile unsigned long sink;

static inline __attribute__((always_inline)) void spin(long rounds)
{
    while (rounds--) {
        sink += (unsigned long)rounds;
    }
}

APART static void leaf(void)
{
    spin(ROUNDS);
}

APART static void recurse(int depth)
{
    if (depth > 0) {
        recurse(depth - 1);
    } else {
        leaf();
    }
    sink++;
}

/* Its frame has no fixed size, so it is found from the frame pointer. */
APART static void with_array(size_t size)
{
    volatile char array[size];

    array[0] = 1;
    leaf();
    sink += (unsigned long)array[0];
}

APART static int compare(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

APART static void sort(void)
{
    static int numbers[NUMBERS];

    for (int i = 0; i < NUMBERS; i++) {
        numbers[i] = (int)((unsigned)i * 7919U % NUMBERS);
    }
    qsort(numbers, NUMBERS, sizeof(*numbers), compare);
    sink++;
}

APART static void handle(int number)
{
    spin(ROUNDS + number);
}

APART static void interrupted(void)
{
    sink += (unsigned long)raise(SIGUSR1);
}

/* With LD_BIND_NOT set, each call goes through its PLT stub and the dynamic linker. */
APART static void call_lazily(void)
{
    for (int i = 0; i < LAZY_CALLS; i++) {
        sink += strtoul("", NULL, 0);
    }
}

int main(int argc, char **argv)
{
    (void)argv;
    (void)sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle}, NULL);
    recurse(3);
    with_array(100 * (size_t)argc);
    sort();
    interrupted();
    call_lazily();
    return (int)(sink & 0);
}
