#include "collector/record/perf_command.h"

#include "collector/record/budget.h"
#include "common/profile/rows.h"

#include <inttypes.h>

enum {
    HARDWARE_FREQUENCY_HZ = 4000,
    /* In a virtual machine a tick takes some 18 microseconds, so this costs just under 5%. */
    TIMER_FREQUENCY_HZ = 2500,
    DEFAULT_LATENCY_CYCLES = 30, /* as perf c2c record */
    /* SPE takes no frequency, and at perf's own period writes megabytes a second for each CPU. */
    DEFAULT_SPE_PERIOD = 65536,
    CPU_TIME_PERIOD_NS = 10101010, /* 99 Hz, out of step with the scheduler's tick */
};

const char *record_request_perf(const struct record_request *request)
{
    const char *named = request->perf ? request->perf : getenv("HITMAP_PERF");

    return named && named[0] ? named : "perf";
}

const char *record_request_output(const struct record_request *request)
{
    return request->output ? request->output : "perf.data";
}

bool record_request_is_system_wide(const struct record_request *request)
{
    return request->whole_system || request->cpus ||
           (!request->pids && request->command.count == 0);
}

/* A NULL word is one that could not be allocated. */
static void add(struct perf_command *command, const char *word)
{
    command->failed = command->failed || !word || !ARRAY_PUSH(&command->words, word);
}

static void add_option(struct perf_command *command, const char *option, const char *value)
{
    add(command, option);
    add(command, value);
}

static void add_number(struct perf_command *command, const char *option, uint64_t value,
                       uint64_t default_value)
{
    add_option(command, option,
               arena_printf(&command->memory, "%" PRIu64, value ? value : default_value));
}

/* Memory samples do not say how much CPU time a program took. A slow timer does. */
static void add_cpu_time_event(struct perf_command *command, const struct record_plan *plan)
{
    add_option(command, "-e",
               arena_printf(&command->memory, "cpu-clock/period=%d,call-graph=no/%s",
                            CPU_TIME_PERIOD_NS, plan->user_only ? "u" : "I"));
}

static void add_kernel_time_event(struct perf_command *command)
{
    add_option(command, "-e",
               arena_printf(&command->memory, "cpu-clock/period=%d,call-graph=no,name=%s/kI",
                            CPU_TIME_PERIOD_NS, KERNEL_TIME_EVENT));
}

static void add_events(struct perf_command *command, const struct record_plan *plan)
{
    CLEANUP(buffer_release) struct buffer events = {0};
    uint64_t latency = plan->request->least_latency_cycles;

    if (plan->sampler == MEMORY_SAMPLER_NONE) {
        add_option(command, "-e", "cpu-clock:u");
        if (plan->times_kernel) {
            add_kernel_time_event(command);
        }
        return;
    }
    pmu_append_events(plan->sampler, latency ? latency : DEFAULT_LATENCY_CYCLES, plan->user_only,
                      &events);
    add_option(command, "-e",
               events.failed ? NULL : arena_strdup(&command->memory, buffer_text(&events)));
    add_cpu_time_event(command, plan);
    add(command, "-W");
    if (plan->has_physical_addresses) {
        add(command, "--phys-data");
    }
}

static void add_callers_and_registers(struct perf_command *command, const struct record_plan *plan)
{
    if (plan->request->call_stacks) {
        add(command, "-g");
    }
    if (plan->sampler == MEMORY_SAMPLER_SPE) {
        return;
    }
    if (plan->request->call_stacks) {
        add(command, "--user-regs");
    } else {
        /* The registers, and enough of the stack to get from inside a lock to what takes it. */
        add_option(command, "--call-graph", "dwarf,256");
    }
    /*
     * Newer kernels want privileges for the kernel's callers, even of an event that leaves it out.
     */
    if (plan->user_only) {
        add(command, "--user-callchains");
    }
}

static void add_sampling(struct perf_command *command, const struct record_plan *plan)
{
    const struct record_request *request = plan->request;
    bool is_spe = plan->sampler == MEMORY_SAMPLER_SPE;
    uint32_t usual_hz =
        plan->sampler == MEMORY_SAMPLER_NONE ? TIMER_FREQUENCY_HZ : HARDWARE_FREQUENCY_HZ;
    double slowdown = budget_slowdown(plan, usual_hz);

    add_events(command, plan);
    if (request->period || is_spe) {
        add_number(command, "-c", request->period, (uint64_t)(DEFAULT_SPE_PERIOD * slowdown));
    } else {
        add_number(command, "-F", request->frequency_hz, (uint64_t)(usual_hz / slowdown));
    }
    /* The timer needs -d too: without it perf does not record maps of data. */
    add(command, "-d");
    add(command, "--sample-cpu");
    /* SPE stamps its records by the default clock, so the other records must keep to it. */
    if (!is_spe) {
        add_option(command, "-k", "CLOCK_MONOTONIC");
    }
    add_callers_and_registers(command, plan);
    /* Maps must carry inodes: see build_ids.h. */
    if (!plan->has_old_perf) {
        add(command, "--no-buildid-mmap");
    }
    if (plan->has_cgroups) {
        add(command, "--all-cgroups");
    }
}

static void add_size_limit(struct perf_command *command, const struct record_plan *plan)
{
    uint64_t pages = budget_buffer_pages(plan);

    /* SPE has a second buffer, for its trace. */
    add_option(command, "-m",
               plan->sampler == MEMORY_SAMPLER_SPE
                   ? arena_printf(&command->memory, "%" PRIu64 ",%" PRIu64, pages, pages)
                   : arena_printf(&command->memory, "%" PRIu64, pages));
    if (!plan->has_old_perf) {
        add_option(command, "--max-size",
                   arena_printf(&command->memory, "%" PRIu64 "B", budget_stop_bytes(plan)));
    }
}

static void add_target(struct perf_command *command, const struct record_plan *plan)
{
    const struct record_request *request = plan->request;

    if (request->pids && !plan->is_widened) {
        add_option(command, "-p", request->pids);
    } else if (request->cpus) {
        add_option(command, "-C", request->cpus);
    } else if (record_plan_is_system_wide(plan)) {
        add(command, "-a");
    }
}

static void add_workload(struct perf_command *command, const struct record_request *request)
{
    if (request->command.count > 0) {
        add(command, "--");
        for (size_t i = 0; i < request->command.count; i++) {
            add(command, request->command.items[i]);
        }
    } else if (request->duration_ns > 0) {
        add(command, "--");
        add_option(command, "sleep",
                   arena_printf(&command->memory, "%.9g",
                                (double)request->duration_ns / (double)NS_PER_SECOND));
    }
}

bool perf_command_build(struct perf_command *command, const struct record_plan *plan,
                        enum perf_purpose purpose, struct error *error)
{
    const struct record_request *request = plan->request;

    add(command, record_request_perf(request));
    add(command, "record");
    add_sampling(command, plan);
    /* Watching for BPF programs makes perf a second slower to end, and only names kernel code. */
    if (plan->user_only || purpose == PERF_TO_TRY) {
        add(command, "--no-bpf-event");
    }
    if (request->byte_limit > 0) {
        add_size_limit(command, plan);
    }
    add_target(command, plan);
    if (request->is_transient || purpose == PERF_TO_TRY) {
        add(command, "--no-buildid");
    }
    add_option(command, "-o", record_request_output(request));
    add_workload(command, request);
    return (!command->failed && ARRAY_PUSH(&command->words, NULL)) || failure_memory(error);
}

void perf_command_release(struct perf_command *command)
{
    free(command->words.items);
    arena_release(&command->memory);
}
