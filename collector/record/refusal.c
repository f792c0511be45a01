#include "collector/record/refusal.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "collector/record/perf_command.h"

enum {
    QUOTE_LIMIT_BYTES = 300
};

static bool is_about_permission(const char *output)
{
    return strstr(output, "perf_event_paranoid") || strstr(output, "No permission") ||
           strstr(output, "Access to performance monitoring") ||
           strstr(output, "failed with unexpected error 1 ");
}

static void explain_permission(const struct record_plan *plan, struct error *error)
{
    bool is_wide = record_plan_is_system_wide(plan);
    int64_t needed =
        pmu_holds_capability(CAP_PERFMON) || (!is_wide && plan->user_only) ? 2 : !is_wide;
    int64_t level = 0;

    if (pmu_paranoid_level(&level) && level > needed && !pmu_is_privileged()) {
        error_set(error, ERROR_FAILED,
                  "no permission to record %s: kernel.perf_event_paranoid is %" PRId64
                  ". Run as root, or "
                  "allow it with: sudo sysctl kernel.perf_event_paranoid=%" PRId64
                  ". CAP_PERFMON will do "
                  "too%s",
                  is_wide ? "the whole system" : "a process", level, needed,
                  level > PARANOID_UPSTREAM_LIMIT ? ", at level 2 or less" : "");
    } else if (plan->request->pids && !pmu_is_privileged()) {
        error_set(error, ERROR_FAILED,
                  "no permission to record process %s: run as its user, or with CAP_PERFMON and "
                  "CAP_SYS_PTRACE",
                  plan->request->pids);
    } else {
        error_set(
            error, ERROR_FAILED,
            "no permission to record, though kernel.perf_event_paranoid allows it: a seccomp "
            "filter or a security module refuses perf_event_open. Give a container "
            "CAP_PERFMON (docker run --cap-add PERFMON); the default filter of Podman and CRI-O "
            "wants CAP_SYS_ADMIN, or a profile that allows the call");
    }
}

/* perf spreads a message over lines, and may follow it with its usage. */
static void quote(const char *output, int status, struct error *error)
{
    char line[QUOTE_LIMIT_BYTES];
    const char *usage = strstr(output, "Usage:");
    size_t length = 0;

    for (const char *next = output; *next && next != usage && length + 1 < sizeof(line); next++) {
        if (!isspace((unsigned char)*next)) {
            line[length++] = *next;
        } else if (length > 0 && line[length - 1] != ' ') {
            line[length++] = ' ';
        }
    }
    length -= length > 0 && line[length - 1] == ' ';
    if (status == 0 && length > 0) {
        error_set(error, ERROR_FAILED, "perf record failed: %.*s", (int)length, line);
    } else {
        error_set(error, ERROR_FAILED, "perf record failed with status %d%s%.*s", status,
                  length > 0 ? ": " : "", (int)length, line);
    }
}

void refusal_explain(const struct record_plan *plan, const char *perf_output, int status,
                     struct error *error)
{
    if (strstr(perf_output, "error mapping pages")) {
        error_set(
            error, ERROR_FAILED,
            "perf may not lock enough memory for its buffers: raise kernel.perf_event_mlock_kb "
            "or ulimit -l, or give it CAP_IPC_LOCK");
    } else if (is_about_permission(perf_output)) {
        explain_permission(plan, error);
    } else {
        quote(perf_output, status, error);
    }
}
