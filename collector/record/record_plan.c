#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "collector/record/child.h"
#include "collector/record/perf_command.h"
#include "collector/record/trial.h"
#include "collector/services/cgroup_tree.h"
#include "common/util/text.h"

/* Inference decodes the instructions of these two. */
#if defined(__x86_64__) || defined(__aarch64__)
#define HAS_TIMER_METHOD true
#else
#define HAS_TIMER_METHOD false
#endif

bool record_method_parse(const char *text, enum record_method *method, struct error *error)
{
    static const char *const names[] = {
        [RECORD_AUTO] = "auto", [RECORD_HARDWARE] = "hardware", [RECORD_TIMER] = "timer"};

    for (size_t i = 0; i < LENGTH_OF(names); i++) {
        if (!text || strcmp(text, names[i]) == 0) {
            *method = (enum record_method)i;
            return true;
        }
    }
    return failure_usage(error, "unknown method '%s'; use auto, hardware or timer", text);
}

const char *record_plan_name(const struct record_plan *plan)
{
    static const char *const names[] = {
        [MEMORY_SAMPLER_NONE] = "the timer",
        [MEMORY_SAMPLER_PEBS] = "Intel PEBS",
        [MEMORY_SAMPLER_IBS] = "AMD IBS",
        [MEMORY_SAMPLER_SPE] = "Arm SPE",
    };

    return names[plan->sampler];
}

bool record_plan_is_system_wide(const struct record_plan *plan)
{
    return plan->is_widened || record_request_is_system_wide(plan->request);
}

struct record_plan_summary record_plan_summarize(const struct record_plan *plan)
{
    const struct record_request *request = plan->request;
    bool is_endless = request->command.count == 0 && request->duration_ns == 0;
    struct record_plan_summary summary;
    const char *caveat = "";

    if (plan->sampler == MEMORY_SAMPLER_NONE) {
        caveat = ", from which hunt infers sharing";
    } else if (plan->user_only) {
        caveat = ", in user space only";
    }
    (void)snprintf(summary.text, sizeof(summary.text), "recording %swith %s%s%s",
                   record_plan_is_system_wide(plan) ? "the whole system " : "",
                   record_plan_name(plan), caveat, is_endless ? "; Ctrl-C ends it" : "");
    return summary;
}

static bool check_request(const struct record_request *request, struct error *error)
{
    if (request->pids && (request->whole_system || request->cpus)) {
        return failure_usage(error, "--pid cannot be combined with --all-cpus or --cpu");
    }
    if (request->pids &&
        (!request->pids[0] || request->pids[strspn(request->pids, "0123456789,")])) {
        return failure_usage(error, "--pid takes numbers with commas between, not '%s'",
                             request->pids);
    }
    if (request->duration_ns > 0 && request->command.count > 0) {
        return failure_usage(error, "--duration cannot be combined with a command, which is "
                                    "recorded until it ends");
    }
    if (request->frequency_hz > 0 && request->period > 0) {
        return failure_usage(error, "give --freq or --count, not both");
    }
    return true;
}

bool record_plan_pass_over(struct record_plan *plan, const char *reason, struct error *error)
{
    (void)snprintf(plan->caveat, sizeof(plan->caveat), "%s cannot be used: %.450s",
                   record_plan_name(plan), reason);
    if (plan->request->method == RECORD_HARDWARE || !HAS_TIMER_METHOD) {
        return failure(error, "%s", plan->caveat);
    }
    plan->sampler = MEMORY_SAMPLER_NONE;
    plan->user_only = true;
    plan->has_physical_addresses = false;
    plan->is_widened = false;
    return true;
}

static bool heed_limits(struct record_plan *plan, struct error *error)
{
    const char *blindness = pmu_find_limit(plan->sampler, SAMPLER_MISSES_CONTENTION);

    if (plan->request->user_only && !pmu_can_leave_out_kernel(plan->sampler)) {
        return record_plan_pass_over(
            plan, "this kernel cannot limit it to user space, as --all-user asks", error);
    }
    /* Its samples still say where loads were served from, which is all that mem needs. */
    if (blindness && plan->request->method == RECORD_HARDWARE) {
        (void)snprintf(plan->caveat, sizeof(plan->caveat), "%s; --method timer finds sharing",
                       blindness);
        return true;
    }
    return !blindness || record_plan_pass_over(plan, blindness, error);
}

static void give_up_privileges(struct record_plan *plan)
{
    plan->user_only = pmu_can_leave_out_kernel(plan->sampler);
    plan->has_physical_addresses = false;
}

bool record_plan_guess(const struct record_request *request, struct record_plan *plan,
                       struct error *error)
{
    int64_t paranoid = 2;
    struct cgroup_tree cgroups;

    if (!check_request(request, error) || !cgroup_tree_find(&cgroups, error)) {
        return false;
    }
    *plan = (struct record_plan){
        .request = request,
        .sampler = request->method == RECORD_TIMER ? MEMORY_SAMPLER_NONE : pmu_memory_sampler(),
        .has_physical_addresses = true,
        .has_cgroups = cgroups.folder.text[0],
    };
    if (plan->sampler == MEMORY_SAMPLER_NONE && request->method == RECORD_HARDWARE) {
        return failure(error,
                       "this machine has no memory sampling (Intel PEBS, AMD IBS or Arm "
                       "SPE), as most virtual machines do not; --method timer works without");
    }
    if (plan->sampler == MEMORY_SAMPLER_NONE && !HAS_TIMER_METHOD) {
        return failure(error, "the timer method needs x86-64 or arm64");
    }
    bool sees_kernel = pmu_is_privileged() || (pmu_paranoid_level(&paranoid) && paranoid <= 1);
    plan->times_kernel = sees_kernel && !request->user_only;
    if (request->user_only || !sees_kernel || plan->sampler == MEMORY_SAMPLER_NONE) {
        give_up_privileges(plan);
    }
    return heed_limits(plan, error);
}

/* Kernel lockdown, for one, refuses physical addresses even to root. */
static bool opens_with_some_privileges(struct record_plan *plan, struct error *error)
{
    struct record_plan lesser = *plan;

    if (trial_opens(plan, error)) {
        return true;
    }
    give_up_privileges(&lesser);
    if (!plan->has_physical_addresses || error->kind == ERROR_NO_MEMORY ||
        !trial_opens(&lesser, error)) {
        return false;
    }
    *plan = lesser;
    return true;
}

static bool opens_for_some_target(struct record_plan *plan, struct error *error)
{
    if (opens_with_some_privileges(plan, error)) {
        return true;
    }
    if (plan->sampler != MEMORY_SAMPLER_IBS || record_plan_is_system_wide(plan) ||
        error->kind == ERROR_NO_MEMORY) {
        return false;
    }
    const char *known = pmu_find_limit(plan->sampler, SAMPLER_MAY_NEED_WHOLE_SYSTEM);
    plan->is_widened = true;
    (void)snprintf(plan->caveat, sizeof(plan->caveat), "%s, so other processes are recorded too",
                   known ? known : "IBS opens here only for the whole system");
    return opens_with_some_privileges(plan, error) || (known && failure_within(error, "%s", known));
}

static bool hardware_works(struct record_plan *plan, struct error *error)
{
    const char *known = pmu_find_limit(plan->sampler, SAMPLER_MAY_LACK_ADDRESSES);

    return opens_for_some_target(plan, error) &&
           (trial_yields_samples(plan, error) || (known && failure_within(error, "%s", known)));
}

static bool check_targets(const struct record_request *request, struct error *error)
{
    const char *perf = record_request_perf(request);

    if (!child_program_exists(perf)) {
        return failure(error,
                       "cannot find %s, which does the recording: install it (on Debian, apt "
                       "install linux-perf), or name it in HITMAP_PERF",
                       perf);
    }
    if (request->command.count > 0 && !child_program_exists(request->command.items[0])) {
        return failure(error, "%s: no such program, or it may not be run",
                       request->command.items[0]);
    }
    for (const char *next = request->pids; next && *next; next += strspn(next, ",")) {
        char *end;
        long pid = strtol(next, &end, 10);

        if (pid <= 0 || pid > INT32_MAX || (kill((pid_t)pid, 0) != 0 && errno == ESRCH)) {
            return failure(error, "there is no process %ld", pid);
        }
        next = end;
    }
    return true;
}

bool record_plan_find(const struct record_request *request, struct record_plan *plan,
                      struct error *error)
{
    if (!record_plan_guess(request, plan, error) || !check_targets(request, error)) {
        return false;
    }
    if (plan->sampler != MEMORY_SAMPLER_NONE) {
        if (hardware_works(plan, error)) {
            return true;
        }
        if (error->kind == ERROR_NO_MEMORY || !record_plan_pass_over(plan, error->message, error)) {
            return false;
        }
    }
    /* A container may show a capability that does not count outside it. */
    if (plan->times_kernel && trial_opens(plan, error)) {
        return true;
    }
    if (plan->times_kernel && error->kind == ERROR_NO_MEMORY) {
        return false;
    }
    plan->times_kernel = false;
    return trial_opens(plan, error);
}

void record_plan_append_command(const struct record_plan *plan, struct buffer *text)
{
    CLEANUP(perf_command_release) struct perf_command command = {0};
    struct error ignored;

    if (perf_command_build(&command, plan, PERF_TO_RECORD, &ignored)) {
        text_append_command_line(text, command.words.items);
    } else {
        text->failed = true;
    }
}
