#include "demo/workload.h"

#include <sched.h>
#include <stdio.h>

#include "common/util/file.h"
#include "common/util/host_file.h"

extern const unsigned char demo_shop_plain[];
extern const size_t demo_shop_plain_size;
extern const unsigned char demo_shop_padded[];
extern const size_t demo_shop_padded_size;
extern const unsigned char demo_shop_source[];
extern const size_t demo_shop_source_size;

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

bool workload_unpack(enum workload_build build, struct error *error)
{
    if (build == WORKLOAD_PADDED) {
        return unpack(build, demo_shop_padded, demo_shop_padded_size, error);
    }
    return unpack(build, demo_shop_plain, demo_shop_plain_size, error) &&
           file_make_folders(WORKLOAD_SOURCE_FOLDER, 0700, error) &&
           file_replace(WORKLOAD_SOURCE, demo_shop_source, demo_shop_source_size, 0600, error);
}

/* A core goes by the first of its CPUs. */
static bool find_core(size_t cpu, int64_t *core)
{
    return host_file_read_number(
        host_path_in_sysfs("devices/system/cpu/cpu%zu/topology/thread_siblings_list", cpu).text,
        core);
}

/* Hyperthreads share their core's cache, so no line would travel between them. */
static bool share_a_core(size_t a, size_t b)
{
    int64_t of_a;
    int64_t of_b;

    return find_core(a, &of_a) && find_core(b, &of_b) && of_a == of_b;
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
