#include "demo/workload.h"

#include <sched.h>
#include <stdio.h>
#include <string.h>

#include "common/util/file.h"

extern const unsigned char demo_shop_plain[];
extern const size_t demo_shop_plain_size;
extern const unsigned char demo_shop_padded[];
extern const size_t demo_shop_padded_size;

enum {
    CPU_LIST_LIMIT_BYTES = 4096
};

const char *workload_name(enum workload_build build)
{
    return build == WORKLOAD_PADDED ? "padded" : "plain";
}

/* Both are called shop, since the program's name is part of a finding's id. */
const char *workload_path(enum workload_build build)
{
    return build == WORKLOAD_PADDED ? "padded/shop" : "plain/shop";
}

static bool unpack(enum workload_build build, const void *bytes, size_t size, struct error *error)
{
    return file_make_folders(workload_name(build), 0700, error) &&
           file_replace(workload_path(build), bytes, size, 0700, error);
}

bool workload_unpack(struct error *error)
{
    return unpack(WORKLOAD_PLAIN, demo_shop_plain, demo_shop_plain_size, error) &&
           unpack(WORKLOAD_PADDED, demo_shop_padded, demo_shop_padded_size, error);
}

static bool read_siblings(size_t cpu, struct buffer *list)
{
    struct error ignored;
    char path[96];

    (void)snprintf(path, sizeof(path),
                   "/sys/devices/system/cpu/cpu%zu/topology/thread_siblings_list", cpu);
    return file_read(path, CPU_LIST_LIMIT_BYTES, list, &ignored);
}

/* Hyperthreads share their core's cache, so no line would travel between them. */
static bool share_a_core(size_t a, size_t b)
{
    CLEANUP(buffer_release) struct buffer of_a = {0};
    CLEANUP(buffer_release) struct buffer of_b = {0};

    return read_siblings(a, &of_a) && read_siblings(b, &of_b) &&
           strcmp(buffer_text(&of_a), buffer_text(&of_b)) == 0;
}

bool workload_choose_cpus(struct workload_cpus *cpus)
{
    cpu_set_t allowed;
    size_t first = 0;

    if (sched_getaffinity(0, sizeof(allowed), &allowed) != 0 || CPU_COUNT(&allowed) < 2) {
        return false;
    }
    while (!CPU_ISSET(first, &allowed)) {
        first++;
    }
    (void)snprintf(cpus->first, sizeof(cpus->first), "%zu", first);
    for (size_t second = first + 1; second < CPU_SETSIZE; second++) {
        if (CPU_ISSET(second, &allowed)) {
            (void)snprintf(cpus->second, sizeof(cpus->second), "%zu", second);
            if (!share_a_core(first, second)) {
                break;
            }
        }
    }
    return true;
}
