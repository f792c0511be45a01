/*
 * The program that `hitmap demo` records: two threads, each counting in a field of its own. The
 * fields share a cache line, until the demo patches this file.
 *
 * Usage: shop CPU CPU
 */
#include <pthread.h>
#include <sched.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>

enum {
    PACKET_COUNT = 20 * 1000 * 1000
};

struct traffic {
    atomic_ulong received;
    atomic_ulong sent;
};

/* NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables): the point of the demo */
alignas(128) struct traffic traffic;

static void *receive_packets(void *unused)
{
    for (int i = 0; i < PACKET_COUNT; i++) {
        atomic_fetch_add_explicit(&traffic.received, 1, memory_order_relaxed);
    }
    return unused;
}

static void *send_packets(void *unused)
{
    for (int i = 0; i < PACKET_COUNT; i++) {
        atomic_fetch_add_explicit(&traffic.sent, 1, memory_order_relaxed);
    }
    return unused;
}

static int start_on(const char *cpu, void *(*work)(void *), pthread_t *thread)
{
    pthread_attr_t attributes;
    cpu_set_t cpus;

    CPU_ZERO(&cpus);
    CPU_SET(strtoul(cpu, NULL, 10), &cpus);
    return pthread_attr_init(&attributes) ||
           pthread_attr_setaffinity_np(&attributes, sizeof(cpus), &cpus) ||
           pthread_create(thread, &attributes, work, NULL);
}

int main(int argc, char **argv)
{
    pthread_t receiver;
    pthread_t sender;

    if (argc != 3 || start_on(argv[1], receive_packets, &receiver) ||
        start_on(argv[2], send_packets, &sender)) {
        return EXIT_FAILURE;
    }
    return pthread_join(receiver, NULL) || pthread_join(sender, NULL);
}
