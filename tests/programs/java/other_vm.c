/*
 * Built as libjvm.so and as its launcher: a virtual machine that is no HotSpot, and runs JIT code.
 */
#include <pthread.h>
#include <stddef.h>
#include <sys/mman.h>
#include <unistd.h>

int run_vm(void);

#ifdef LAUNCHER
int main(void)
{
    return run_vm();
}
#else
static void *idle(void *unused)
{
    pause();
    return unused;
}

int run_vm(void)
{
    unsigned *code =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    pthread_t thread;

    if (code == MAP_FAILED) {
        return 1;
    }
    /* A jump to itself. */
#ifdef __aarch64__
    *code = 0x14000000;
#else
    *code = 0xfeeb;
#endif
    __builtin___clear_cache((char *)code, (char *)(code + 1));
    for (int i = 0; i < 4; i++) {
        if (pthread_create(&thread, NULL, i ? idle : (void *(*)(void *))code, NULL) != 0) {
            return 1;
        }
    }
    return usleep(500000);
}
#endif
