#include <inttypes.h>
#include <string.h>
#include <sys/statvfs.h>
#include <sys/utsname.h>

#include "collector/agent/round.h"
#include "collector/doctor/checkup.h"
#include "collector/record/child.h"
#include "collector/record/perf_command.h"
#include "collector/record/trial.h"
#include "common/metrics/cpu_id.h"
#include "common/util/host_file.h"
#include "common/util/text.h"

static const char *perf_install_command(void)
{
    struct host_file system;

    if (!child_program_exists("apt-get")) {
        return "sudo dnf install perf";
    }
    (void)host_file_read("/etc/os-release", &system);
    return strstr(system.text, "ubuntu") ? "sudo apt install linux-tools-$(uname -r)"
                                         : "sudo apt install linux-perf";
}

static bool check_perf(struct checkup *checkup, const char *perf)
{
    CLEANUP(child_release) struct child child = {0};
    CLEANUP(buffer_release) struct buffer output = {0};
    struct error error;

    if (!child_start(&child, (const char *[]){perf, "--version", NULL}, CHILD_CAPTURED, &error)) {
        checkup_add(checkup, "perf", CHECK_FAILED, "%s", error.message);
        checkup_add_remedy(checkup, "%s", perf_install_command());
        return false;
    }
    (void)child_wait(&child, -1);
    child_read_output(&child, &output);
    const char *version = buffer_text(&output);
    /* Ubuntu's is a script, which fails unless the package for this very kernel is there. */
    checkup_add(checkup, "perf", child.status == 0 ? CHECK_OK : CHECK_FAILED, "%s%.*s",
                child.status == 0 ? "" : "it does not run: ", (int)strcspn(version, "\n"), version);
    if (child.status != 0) {
        checkup_add_remedy(checkup, "%s", perf_install_command());
    }
    return child.status == 0;
}

static void describe_plan(struct checkup *checkup, const char *name, const struct record_plan *plan)
{
    if (plan->sampler == MEMORY_SAMPLER_NONE) {
        checkup_add(checkup, name, plan->caveat[0] ? CHECK_NOTE : CHECK_OK,
                    "the timer, from which hunt infers sharing. %s",
                    plan->caveat[0] ? plan->caveat
                                    : "This machine offers no PEBS, IBS or SPE, as most virtual "
                                      "machines do not");
        return;
    }
    bool lacks_permission = plan->user_only && !pmu_is_privileged();
    checkup_add(checkup, name, plan->user_only || plan->caveat[0] ? CHECK_NOTE : CHECK_OK,
                "%s, which gave loads in a trial%s%s%s", record_plan_name(plan),
                plan->user_only ? "; in user space only" : "", plan->caveat[0] ? ". " : "",
                plan->caveat);
    if (lacks_permission) {
        checkup_add_remedy(checkup, "sudo sysctl kernel.perf_event_paranoid=1");
    }
}

static bool check_target(struct checkup *checkup, const char *name,
                         const struct record_request *request, enum check_state if_not,
                         bool *has_cgroups)
{
    struct record_plan plan;
    struct error error;

    /* The trial of a hardware sampler has shown its samples already. */
    if (!record_plan_find(request, &plan, &error) ||
        (plan.sampler == MEMORY_SAMPLER_NONE && !trial_yields_samples(&plan, &error))) {
        checkup->failed |= error.kind == ERROR_NO_MEMORY;
        checkup_add(checkup, name, if_not, "%s", error.message);
        return false;
    }
    describe_plan(checkup, name, &plan);
    *has_cgroups = plan.has_cgroups;
    return true;
}

void checkup_recording(struct checkup *checkup, const char *perf)
{
    const char *command[] = {"true"};
    struct record_request request = {.perf = perf, .command = {command, LENGTH_OF(command), 0}};
    struct utsname system = {0};

    (void)uname(&system);
    checkup_add(checkup, "host", CHECK_OK, "%s: Linux %s on %s %s", system.nodename, system.release,
                system.machine, cpu_id_of_this_machine().text);
    if (check_perf(checkup, record_request_perf(&request))) {
        bool has_cgroups = false;
        bool records = check_target(checkup, "a command", &request, CHECK_FAILED, &has_cgroups);

        request.command = (string_list){0};
        records |= check_target(checkup, "whole system", &request,
                                records ? CHECK_PARTIAL : CHECK_FAILED, &has_cgroups);
        if (records) {
            checkup_services(checkup, has_cgroups);
        }
    }
}

void checkup_spool(struct checkup *checkup, const char *folder)
{
    CLEANUP(buffer_release) struct buffer remedy = {0};
    struct statvfs disk;
    struct error error;

    if (access(folder, W_OK | X_OK) != 0 || statvfs(folder, &disk) != 0) {
        error_set_errno(&error, "%s", folder);
        text_append_command_line(&remedy, (const char *[]){folder, NULL});
        checkup_add(checkup, "spool", CHECK_PARTIAL, "%s", error.message);
        checkup_add_remedy(checkup, "sudo install -d -m 700 -o %d %s", geteuid(),
                           buffer_text(&remedy));
        return;
    }
    uint64_t free_bytes = (uint64_t)disk.f_bavail * disk.f_frsize;
    if (free_bytes / 2 >= ROUND_USUAL_SCRATCH_BYTES) {
        checkup_add(checkup, "spool", CHECK_OK, "%s MiB are free",
                    text_grouped(free_bytes >> 20).text);
        return;
    }
    bool is_too_little = free_bytes / 2 < ROUND_LEAST_SCRATCH_BYTES;
    checkup_add(checkup, "spool", is_too_little ? CHECK_PARTIAL : CHECK_NOTE,
                "only %" PRIu64
                " MiB are free, so the agent %s. Free %d MiB, or name another --spool",
                free_bytes >> 20, is_too_little ? "cannot record" : "records less",
                2 * ROUND_USUAL_SCRATCH_BYTES >> 20);
}
