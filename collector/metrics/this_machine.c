#include "collector/metrics/this_machine.h"

#include <errno.h>
#include <glob.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>

#include "common/metrics/constants.h"
#include "common/metrics/cpu_id.h"
#include "common/util/host_file.h"
#include "common/util/number_ranges.h"

/* Any other folder that cannot be read just holds no match. */
static int stop_without_memory(const char *folder, int error_number)
{
    (void)folder;
    return error_number == ENOMEM;
}

/* Sets `no_memory` if the matches may not be all. The caller calls globfree. */
static glob_t find_paths(struct host_path pattern, bool *no_memory)
{
    glob_t found = {0};
    int result = glob(pattern.text, GLOB_BRACE, stop_without_memory, &found);

    *no_memory |= result != 0 && result != GLOB_NOMATCH;
    return found;
}

/* In the PMU, or in each of its numbered boxes. */
static glob_t find_pmu_files(const char *pmu, const char *file, bool *no_memory)
{
    return find_paths(host_path_in_sysfs(HOST_PMU_FOLDER "/%s{,_[0-9]*}/%s", pmu, file), no_memory);
}

bool this_machine_has_nmi_watchdog(void)
{
    int64_t enabled;

    return host_file_read_number(host_path_in_procfs("sys/kernel/nmi_watchdog").text, &enabled) &&
           enabled;
}

bool this_machine_has_smt_off(void)
{
    int64_t active;

    return host_file_read_number(host_path_in_sysfs("devices/system/cpu/smt/active").text,
                                 &active) &&
           !active;
}

static bool has_pmu_file(const char *pmu, const char *file, bool *no_memory)
{
    CLEANUP(globfree) glob_t found = find_pmu_files(pmu, file, no_memory);

    return found.gl_pathc > 0;
}

static bool has_pmu(const struct catalog *catalog, const char *pmu, bool *no_memory)
{
    if (strcmp(pmu, "slots") == 0) {
        return has_pmu_file(catalog->core_pmu, "events/slots", no_memory);
    }
    return strcmp(pmu, "tool") == 0 || has_pmu_file(pmu, "type", no_memory) ||
           (strcmp(pmu, catalog->core_pmu) == 0 && has_pmu_file("armv*", "type", no_memory));
}

bool this_machine_has_core_pmu(const struct catalog *catalog)
{
    bool no_memory = false;

    /* In doubt, yes: this_machine_add_absent_pmus then looks again, and can fail. */
    return has_pmu(catalog, catalog->core_pmu, &no_memory) || no_memory;
}

bool this_machine_add_absent_pmus(const struct catalog *catalog, counter_limits *limits,
                                  struct error *error)
{
    AUTO_ARRAY string_list pmus = {0};
    bool no_memory = false;

    if (!ARRAY_PUSH(&pmus, "slots") || !ARRAY_PUSH(&pmus, "msr")) {
        return failure_memory(error);
    }
    for (size_t i = 0; i < catalog->events.count; i++) {
        if (catalog->events.items[i].pmu && !ARRAY_PUSH(&pmus, catalog->events.items[i].pmu)) {
            return failure_memory(error);
        }
    }
    string_list_sort_unique(&pmus);
    for (size_t i = 0; i < pmus.count; i++) {
        if (!has_pmu(catalog, pmus.items[i], &no_memory) &&
            !ARRAY_PUSH(limits, (struct counter_limit){pmus.items[i], 0})) {
            return failure_memory(error);
        }
    }
    return !no_memory || failure_memory(error);
}

/* 0 is unknown, and is not stated. */
static bool set_count(struct host_facts *facts, const char *name, uint64_t count,
                      struct error *error)
{
    char text[32];

    (void)snprintf(text, sizeof(text), "%" PRIu64, count);
    return count == 0 || host_facts_set(facts, name, text, error);
}

/*
 * How many cores, dies or sockets there are: each has one CPU that leads its list of siblings. An
 * offline CPU has no topology.
 */
static uint64_t count_leaders(const char *list, uint64_t *cpu_count, bool *no_memory)
{
    struct host_path before_number = host_path_in_sysfs("devices/system/cpu/cpu");
    CLEANUP(globfree)
    glob_t found =
        find_paths(host_path_in_sysfs("devices/system/cpu/cpu[0-9]*/topology/%s", list), no_memory);
    uint64_t leaders = 0;

    for (size_t i = 0; i < found.gl_pathc; i++) {
        int64_t cpu = strtoll(found.gl_pathv[i] + strlen(before_number.text), NULL, 10);
        int64_t first;

        leaders += host_file_read_number(found.gl_pathv[i], &first) && first == cpu;
    }
    *cpu_count = found.gl_pathc;
    return leaders;
}

/* Each numbered PMU has one box on every CPU of its mask. */
static uint64_t count_boxes(const char *pmu, bool *no_memory)
{
    CLEANUP(globfree) glob_t found = find_pmu_files(pmu, "cpumask", no_memory);
    uint64_t boxes = 0;

    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct host_file mask;

        if (!host_file_read(found.gl_pathv[i], &mask)) {
            return 0;
        }
        struct cursor list = cursor_over(mask.text, mask.size);
        for (struct number_range cpus; number_ranges_next(&list, 0, &cpus);) {
            boxes += (uint64_t)(cpus.last - cpus.first) + 1;
        }
    }
    return boxes;
}

static bool add_topology(struct host_facts *facts, bool *no_memory, struct error *error)
{
    uint64_t cpus;
    uint64_t dies = count_leaders("die_cpus_list", &cpus, no_memory);
    uint64_t sockets = count_leaders("core_siblings_list", &cpus, no_memory);
    uint64_t cores = count_leaders("thread_siblings_list", &cpus, no_memory);
    uint64_t chas = count_boxes("uncore_cha", no_memory) + count_boxes("uncore_cbox", no_memory);

    if (cores == 0 || sockets == 0) {
        return true;
    }
    return set_count(facts, FACT_CPU_COUNT, cpus, error) &&
           set_count(facts, FACT_CORE_COUNT, cores, error) &&
           set_count(facts, FACT_DIE_COUNT, dies ? dies : sockets, error) &&
           set_count(facts, FACT_SOCKET_COUNT, sockets, error) &&
           set_count(facts, FACT_CORES_PER_SOCKET, cores / sockets, error) &&
           set_count(facts, FACT_THREADS_PER_CORE, (cpus + cores - 1) / cores, error) &&
           set_count(facts, FACT_CHAS_PER_SOCKET, chas / sockets, error);
}

static bool add_pmu_facts(const struct counter_plan *plan, struct host_facts *facts,
                          bool *no_memory, struct error *error)
{
    CLEANUP(globfree) glob_t found = find_pmu_files("armv*", "caps/slots", no_memory);
    int64_t slots;

    for (size_t i = 0; i < plan->groups.count; i++) {
        const char *pmu = plan->groups.items[i].pmu;
        char name[NAME_MAX];

        (void)snprintf(name, sizeof(name), FACT_BOXES_PREFIX "%s", pmu);
        if (!host_facts_get(facts, name) &&
            !set_count(facts, name, count_boxes(pmu, no_memory), error)) {
            return false;
        }
    }
    return found.gl_pathc == 0 || !host_file_read_number(found.gl_pathv[0], &slots) ||
           set_count(facts, FACT_SLOTS, (uint64_t)slots, error);
}

bool this_machine_add_facts(const struct counter_plan *plan, struct host_facts *facts,
                            struct error *error)
{
    struct cpu_id cpu = cpu_id_of_this_machine();
    struct utsname system;
    bool no_memory = false;

    if (uname(&system) != 0) {
        return failure_errno(error, "cannot find this machine's name");
    }
    return host_facts_set(facts, FACT_HOST, system.nodename, error) &&
           host_facts_set(facts, FACT_ARCH, system.machine, error) &&
           host_facts_set(facts, FACT_OS_RELEASE, system.release, error) &&
           (!cpu.text[0] || host_facts_set(facts, FACT_CPU_ID, cpu.text, error)) &&
           add_topology(facts, &no_memory, error) &&
           add_pmu_facts(plan, facts, &no_memory, error) && (!no_memory || failure_memory(error));
}
