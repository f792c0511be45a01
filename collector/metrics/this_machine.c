#include "collector/metrics/this_machine.h"

#include <glob.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>

#include "common/metrics/constants.h"
#include "common/metrics/cpu_id.h"
#include "common/util/file.h"
#include "common/util/number_ranges.h"

#define PMU_FOLDER "bus/event_source/devices"

enum {
    SYSFS_FILE_LIMIT = 1 << 16
};

static const char *sysfs(void)
{
    return file_folder_from_environment("SYSFS_PATH", "/sys");
}

static void find_paths(glob_t *found, const char *format, ...) PRINTF_LIKE(2);

/* Below sysfs. Finds nothing if anything goes wrong. The caller calls globfree. */
static void find_paths(glob_t *found, const char *format, ...)
{
    CLEANUP(buffer_release) struct buffer pattern = {0};
    va_list arguments;

    buffer_printf(&pattern, "%s/", sysfs());
    va_start(arguments, format);
    buffer_vprintf(&pattern, format, arguments);
    va_end(arguments);
    *found = (glob_t){0};
    if (!pattern.failed) {
        (void)glob(buffer_text(&pattern), GLOB_BRACE, NULL, found);
    }
}

/* False if the file does not start with a number. */
static bool read_number(const char *path, uint64_t *number)
{
    CLEANUP(buffer_release) struct buffer contents = {0};
    struct error ignored;
    char *end;

    if (!file_read(path, SYSFS_FILE_LIMIT, &contents, &ignored)) {
        return false;
    }
    *number = strtoull(buffer_text(&contents), &end, 0);
    return end != buffer_text(&contents);
}

bool this_machine_has_nmi_watchdog(void)
{
    char path[PATH_MAX];
    uint64_t enabled;

    (void)snprintf(path, sizeof(path), "%s/sys/kernel/nmi_watchdog",
                   file_folder_from_environment("PROCFS_PATH", "/proc"));
    return read_number(path, &enabled) && enabled;
}

bool this_machine_has_smt_off(void)
{
    CLEANUP(globfree) glob_t found;
    uint64_t active;

    find_paths(&found, "devices/system/cpu/smt/active");
    return found.gl_pathc > 0 && read_number(found.gl_pathv[0], &active) && !active;
}

static bool has_pmu_file(const char *pmu, const char *file)
{
    CLEANUP(globfree) glob_t found;

    find_paths(&found, PMU_FOLDER "/%s{,_[0-9]*}/%s", pmu, file);
    return found.gl_pathc > 0;
}

bool this_machine_has_core_pmu(const struct catalog *catalog)
{
    return has_pmu_file(catalog->core_pmu, "type") || has_pmu_file("armv*", "type");
}

static bool has_pmu(const struct catalog *catalog, const char *pmu)
{
    if (strcmp(pmu, catalog->core_pmu) == 0) {
        return this_machine_has_core_pmu(catalog);
    }
    if (strcmp(pmu, "slots") == 0) {
        return has_pmu_file(catalog->core_pmu, "events/slots");
    }
    return strcmp(pmu, "tool") == 0 || has_pmu_file(pmu, "type");
}

bool this_machine_add_absent_pmus(const struct catalog *catalog, counter_limits *limits,
                                  struct error *error)
{
    AUTO_ARRAY string_list pmus = {0};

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
        if (!has_pmu(catalog, pmus.items[i]) &&
            !ARRAY_PUSH(limits, (struct counter_limit){pmus.items[i], 0})) {
            return failure_memory(error);
        }
    }
    return true;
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
static uint64_t count_leaders(const char *list, uint64_t *cpu_count)
{
    CLEANUP(globfree) glob_t found;
    uint64_t leaders = 0;

    find_paths(&found, "devices/system/cpu/cpu[0-9]*/topology/%s", list);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *cpu = found.gl_pathv[i] + strlen(sysfs()) + strlen("/devices/system/cpu/cpu");
        uint64_t first;

        leaders += read_number(found.gl_pathv[i], &first) && first == strtoull(cpu, NULL, 10);
    }
    *cpu_count = found.gl_pathc;
    return leaders;
}

/* Each numbered PMU stands for one box on every CPU of its mask. */
static uint64_t count_boxes(const char *pmu)
{
    CLEANUP(globfree) glob_t found;
    uint64_t boxes = 0;

    find_paths(&found, PMU_FOLDER "/%s{,_[0-9]*}/cpumask", pmu);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        CLEANUP(buffer_release) struct buffer mask = {0};
        struct error ignored;

        if (!file_read(found.gl_pathv[i], SYSFS_FILE_LIMIT, &mask, &ignored)) {
            return 0;
        }
        struct cursor list = cursor_over(mask.bytes, mask.size);
        for (struct number_range cpus; number_ranges_next(&list, 0, &cpus);) {
            boxes += (uint64_t)(cpus.last - cpus.first) + 1;
        }
    }
    return boxes;
}

static bool add_topology(struct host_facts *facts, struct error *error)
{
    uint64_t cpus;
    uint64_t dies = count_leaders("die_cpus_list", &cpus);
    uint64_t sockets = count_leaders("core_siblings_list", &cpus);
    uint64_t cores = count_leaders("thread_siblings_list", &cpus);
    uint64_t chas = count_boxes("uncore_cha") + count_boxes("uncore_cbox");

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
                          struct error *error)
{
    CLEANUP(globfree) glob_t found;
    uint64_t slots;

    for (size_t i = 0; i < plan->groups.count; i++) {
        const char *pmu = plan->groups.items[i].pmu;
        char name[NAME_MAX];

        (void)snprintf(name, sizeof(name), FACT_BOXES_PREFIX "%s", pmu);
        if (!host_facts_get(facts, name) && !set_count(facts, name, count_boxes(pmu), error)) {
            return false;
        }
    }
    find_paths(&found, PMU_FOLDER "/armv*/caps/slots");
    return found.gl_pathc == 0 || !read_number(found.gl_pathv[0], &slots) ||
           set_count(facts, FACT_SLOTS, slots, error);
}

bool this_machine_add_facts(const struct counter_plan *plan, struct host_facts *facts,
                            struct error *error)
{
    struct cpu_id cpu = cpu_id_of_this_machine();
    struct utsname system;

    if (uname(&system) != 0) {
        return failure_errno(error, "cannot find this machine's name");
    }
    return host_facts_set(facts, FACT_HOST, system.nodename, error) &&
           host_facts_set(facts, FACT_ARCH, system.machine, error) &&
           host_facts_set(facts, FACT_OS_RELEASE, system.release, error) &&
           (!cpu.text[0] || host_facts_set(facts, FACT_CPU_ID, cpu.text, error)) &&
           add_topology(facts, error) && add_pmu_facts(plan, facts, error);
}
