#include "collector/record/pmu.h"

#include <inttypes.h>
#include <stdio.h>

#include "collector/perfdata/spe/packets.h"
#include "common/metrics/cpu_id.h"
#include "common/util/host_file.h"
#include "common/util/text.h"

enum {
    SPE_PMU_LIMIT = 8, /* there is one for each kind of core */
};

/* Hybrid CPUs have the last three instead of the first. */
static const char *const intel_pmus[] = {"cpu", "cpu_core", "cpu_atom", "cpu_lowpower"};

static struct host_path pmu_path(const char *pmu, const char *leaf)
{
    return host_path_in_sysfs(HOST_PMU_FOLDER "/%s/%s", pmu, leaf);
}

static bool pmu_has(const char *pmu, const char *leaf)
{
    return access(pmu_path(pmu, leaf).text, F_OK) == 0;
}

/* A virtual machine may list the events of its CPU model and yet withhold PEBS. */
static bool has_pebs(const char *pmu)
{
    int64_t precision;

    return pmu_has(pmu, "events/mem-loads") &&
           (!host_file_read_number(pmu_path(pmu, "caps/max_precise").text, &precision) ||
            precision > 0);
}

enum memory_sampler pmu_memory_sampler(void)
{
    for (size_t i = 0; i < LENGTH_OF(intel_pmus); i++) {
        if (has_pebs(intel_pmus[i])) {
            return MEMORY_SAMPLER_PEBS;
        }
    }
    if (pmu_has("ibs_op", "type")) {
        return MEMORY_SAMPLER_IBS;
    }
    return pmu_has("arm_spe_0", "type") ? MEMORY_SAMPLER_SPE : MEMORY_SAMPLER_NONE;
}

const char *pmu_find_limit(enum memory_sampler sampler, enum sampler_limit limit)
{
    static const enum sampler recorded_as[] = {[MEMORY_SAMPLER_NONE] = SAMPLER_TIMER,
                                               [MEMORY_SAMPLER_PEBS] = SAMPLER_PEBS,
                                               [MEMORY_SAMPLER_IBS] = SAMPLER_IBS,
                                               [MEMORY_SAMPLER_SPE] = SAMPLER_SPE};
    struct cpu_id cpu = cpu_id_of_this_machine();
    struct host_file release;
    struct host_file events;

    (void)host_file_read(host_path_in_procfs("sys/kernel/osrelease").text, &release);
    (void)host_file_read(pmu_path("arm_spe_0", "caps/event_filter").text, &events);
    /* A core that does not say what it is gets the benefit of the doubt. */
    bool tells_snoops =
        strtoull(events.text, NULL, 0) & SPE_SNOOPED || !text_starts_with(cpu.text, "0x");
    const struct sampler_host host = {recorded_as[sampler], cpu.text, release.text, tells_snoops};
    return sampler_table_find(&host, limit);
}

bool pmu_can_leave_out_kernel(enum memory_sampler sampler)
{
    /* IBS cannot do so by itself; newer kernels filter its samples instead. */
    return sampler != MEMORY_SAMPLER_IBS || pmu_has("ibs_op", "format/swfilt");
}

static void start_event(struct buffer *events)
{
    buffer_append_text(events, events->size > 0 ? "," : "");
}

static bool is_atom(const char *pmu)
{
    struct host_file loads;

    return host_file_read(pmu_path(pmu, "events/mem-loads").text, &loads) &&
           text_starts_with(loads.text, "event=0xd0");
}

static void append_pebs(const char *pmu, uint64_t latency, const char *mode, struct buffer *events)
{
    char threshold[32] = "";

    if (pmu_has(pmu, "format/ldlat")) {
        (void)snprintf(threshold, sizeof(threshold), ",ldlat=%" PRIu64, latency);
    }
    start_event(events);
    /*
     * From Sapphire Rapids on, loads report their data source only behind this leader. There and on
     * Atom cores, the highest precision would put them on the one counter that stores can use.
     */
    if (pmu_has(pmu, "events/mem-loads-aux")) {
        buffer_printf(events, "{%s/mem-loads-aux/,%s/mem-loads%s/}:pp%s", pmu, pmu, threshold,
                      mode);
    } else {
        buffer_printf(events, "%s/mem-loads%s/%s%s", pmu, threshold, is_atom(pmu) ? "pp" : "P",
                      mode);
    }
    if (pmu_has(pmu, "events/mem-stores")) {
        buffer_printf(events, ",%s/mem-stores/P%s", pmu, mode);
    }
}

static void append_spe(uint64_t latency, bool user_only, struct buffer *events)
{
    for (int i = 0; i < SPE_PMU_LIMIT; i++) {
        char pmu[32];

        (void)snprintf(pmu, sizeof(pmu), "arm_spe_%d", i);
        if (pmu_has(pmu, "type")) {
            start_event(events);
            buffer_printf(events,
                          "%s/ts_enable=1,%sload_filter=1,store_filter=1,min_latency=%" PRIu64
                          ",jitter=1/%s",
                          pmu, user_only ? "" : "pa_enable=1,", latency, user_only ? "u" : "");
        }
    }
}

void pmu_append_events(enum memory_sampler sampler, uint64_t least_latency_cycles, bool user_only,
                       struct buffer *events)
{
    if (sampler == MEMORY_SAMPLER_SPE) {
        append_spe(least_latency_cycles, user_only, events);
    } else if (sampler == MEMORY_SAMPLER_IBS) {
        /* Without G and H, perf before 6.13 asks to leave guests out, which IBS refuses. */
        buffer_append_text(events, user_only ? "ibs_op/swfilt=1/uGH" : "ibs_op//GH");
    } else {
        for (size_t i = 0; i < LENGTH_OF(intel_pmus); i++) {
            if (has_pebs(intel_pmus[i])) {
                append_pebs(intel_pmus[i], least_latency_cycles, user_only ? "u" : "", events);
            }
        }
    }
}

bool pmu_paranoid_level(int64_t *level)
{
    return host_file_read_number(host_path_in_procfs("sys/kernel/perf_event_paranoid").text, level);
}

bool pmu_holds_capability(unsigned capability)
{
    struct host_file status;

    return host_file_read(host_path_in_procfs("self/status").text, &status) &&
           (strtoull(host_file_field(&status, "CapEff"), NULL, 16) >> capability & 1);
}

bool pmu_is_privileged(void)
{
    int64_t level = 0;
    bool perfmon_suffices = !pmu_paranoid_level(&level) || level <= PARANOID_UPSTREAM_LIMIT;

    return pmu_holds_capability(CAP_SYS_ADMIN) ||
           (perfmon_suffices && pmu_holds_capability(CAP_PERFMON));
}
