#include "common/metrics/generic_events.h"

#include <fnmatch.h>
#include <string.h>

static const struct {
    const char *name;
    const char *alias;
    const char *pmu;
    const char *symbol;
} free_events[] = {
    {"duration_time", NULL, "tool", NULL},
    {"user_time", NULL, "tool", NULL},
    {"system_time", NULL, "tool", NULL},
    {"cpu-clock", NULL, "software", NULL},
    {"task-clock", NULL, "software", NULL},
    {"page-faults", "faults", "software", NULL},
    {"minor-faults", NULL, "software", NULL},
    {"major-faults", NULL, "software", NULL},
    {"context-switches", "cs", "software", NULL},
    {"cpu-migrations", "migrations", "software", NULL},
    {"alignment-faults", NULL, "software", NULL},
    {"emulation-faults", NULL, "software", NULL},
    {"cgroup-switches", NULL, "software", NULL},
    {"tsc", NULL, "msr", "msr/tsc"},
    {"aperf", NULL, "msr", "msr/aperf"},
    {"mperf", NULL, "msr", "msr/mperf"},
    {"smi", NULL, "msr", "msr/smi"},
    {"energy-pkg", "FREERUN_PKG_ENERGY_STATUS", "power", "power/energy-pkg"},
    {"energy-ram", "FREERUN_DRAM_ENERGY_STATUS", "power", "power/energy-ram"},
    {"energy-cores", NULL, "power", "power/energy-cores"},
};

static const struct {
    const char *name;
    const char *alias;
    const char *intel_name;
} core_events[] = {
    {"cycles", "cpu-cycles", "CPU_CLK_UNHALTED.THREAD_P"},
    {"cycles", "cpu-cycles", "CPU_CLK_UNHALTED.THREAD"},
    {"cycles", "cpu-cycles", "CPU_CLK_UNHALTED.CORE"},
    {"instructions", NULL, "INST_RETIRED.ANY"},
    {"ref-cycles", NULL, "CPU_CLK_UNHALTED.REF_TSC"},
    {"slots", NULL, "TOPDOWN.SLOTS"},
    {"branches", "branch-instructions", "BR_INST_RETIRED.ALL_BRANCHES"},
    {"branch-misses", NULL, "BR_MISP_RETIRED.ALL_BRANCHES"},
    {"cache-references", NULL, "LONGEST_LAT_CACHE.REFERENCE"},
    {"cache-misses", NULL, "LONGEST_LAT_CACHE.MISS"},
    {"topdown-retiring", NULL, "PERF_METRICS.RETIRING"},
    {"topdown-bad-spec", NULL, "PERF_METRICS.BAD_SPECULATION"},
    {"topdown-fe-bound", NULL, "PERF_METRICS.FRONTEND_BOUND"},
    {"topdown-be-bound", NULL, "PERF_METRICS.BACKEND_BOUND"},
    {"topdown-heavy-ops", NULL, "PERF_METRICS.HEAVY_OPERATIONS"},
    {"topdown-br-mispredict", NULL, "PERF_METRICS.BRANCH_MISPREDICTS"},
    {"topdown-fetch-lat", NULL, "PERF_METRICS.FETCH_LATENCY"},
    {"topdown-mem-bound", NULL, "PERF_METRICS.MEMORY_BOUND"},
};

/* These have no one encoding: the kernel picks it. */
static const char *const legacy_events[] = {
    "bus-cycles",
    "stalled-cycles-frontend",
    "stalled-cycles-backend",
    "L1-dcache-loads",
    "L1-dcache-load-misses",
    "L1-dcache-stores",
    "L1-dcache-prefetches",
    "L1-dcache-prefetch-misses",
    "L1-icache-loads",
    "L1-icache-load-misses",
    "LLC-loads",
    "LLC-load-misses",
    "LLC-stores",
    "LLC-store-misses",
    "dTLB-loads",
    "dTLB-load-misses",
    "iTLB-loads",
    "iTLB-load-misses",
};

static const char *const pmus_without_counters[] = {
    "tool", "software", "tracepoint", "msr", "power*", "cstate_*", "*_free_running", "hwmon_*",
};

static bool is_called(const char *name, const char *first, const char *second)
{
    return strcasecmp(name, first) == 0 || (second && strcasecmp(name, second) == 0);
}

static bool describe_core_event(const struct catalog *catalog, const char *name,
                                struct named_event *event)
{
    *event = (struct named_event){.name = name, .pmu = catalog->core_pmu, .symbol = name};
    event->demands.counters = GENERAL_COUNTERS;
    return true;
}

bool generic_event_find(const struct catalog *catalog, const char *name, struct named_event *event)
{
    for (size_t i = 0; i < LENGTH_OF(free_events); i++) {
        if (is_called(name, free_events[i].name, free_events[i].alias)) {
            *event = (struct named_event){
                .name = free_events[i].name,
                .pmu = free_events[i].pmu,
                .symbol = free_events[i].symbol ? free_events[i].symbol : free_events[i].name,
            };
            return true;
        }
    }
    for (size_t i = 0; i < LENGTH_OF(core_events); i++) {
        if (!is_called(name, core_events[i].name, core_events[i].alias)) {
            continue;
        }
        if (!catalog->states_counters) {
            return describe_core_event(catalog, core_events[i].name, event);
        }
        const struct named_event *listed =
            catalog_find_named_event(catalog, NULL, core_events[i].intel_name);
        if (listed) {
            *event = *listed;
            return true;
        }
    }
    for (size_t i = 0; i < LENGTH_OF(legacy_events) && !catalog->states_counters; i++) {
        if (is_called(name, legacy_events[i], NULL)) {
            return describe_core_event(catalog, legacy_events[i], event);
        }
    }
    return false;
}

bool generic_event_pmu_has_counters(const char *pmu)
{
    for (size_t i = 0; i < LENGTH_OF(pmus_without_counters); i++) {
        if (fnmatch(pmus_without_counters[i], pmu, 0) == 0) {
            return false;
        }
    }
    return true;
}
