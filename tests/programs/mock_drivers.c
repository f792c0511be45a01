/*
 * For LD_PRELOAD into perf: stands in for the kernel's PEBS and IBS drivers. It refuses what they
 * refuse, and turns the rest into an event that never fires. Each attempt is a line of JSON in
 * $MOCK_LOG. With $MOCK_WHOLE_SYSTEM_ONLY, IBS is as in Linux 6.1.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    TYPE_ATOM = 10,
    TYPE_IBS = 11,
    SOFTWARE_FILTER = 1, /* in config2 */
    ARGUMENT_LIMIT = 6,
};

static bool ibs_accepts(const struct perf_event_attr *attr, int pid)
{
    if (attr->exclude_guest || attr->exclude_host || attr->exclude_idle) {
        return false;
    }
    if (attr->exclude_kernel || attr->exclude_user || attr->exclude_hv) {
        return attr->config2 & SOFTWARE_FILTER;
    }
    return pid == -1 || !getenv("MOCK_WHOLE_SYSTEM_ONLY");
}

static void log_attempt(const struct perf_event_attr *attr, int pid, bool opens)
{
    FILE *log = fopen(getenv("MOCK_LOG"), "a");

    if (log) {
        (void)fprintf(log,
                      "{\"opens\": %d, \"config\": %llu, \"precise\": %d, \"wall_clock\": %d, "
                      "\"user_only\": %d, \"whole_system\": %d, \"addresses\": %d}\n",
                      opens, attr->config, attr->precise_ip, attr->use_clockid,
                      attr->exclude_kernel, pid == -1, (attr->sample_type & PERF_SAMPLE_ADDR) != 0);
        (void)fclose(log);
    }
}

long syscall(long sysno, ...)
{
    long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
    struct perf_event_attr silent[4] = {0}; /* perf's may be newer and larger than ours */
    void *words[ARGUMENT_LIMIT];
    va_list arguments;

    va_start(arguments, sysno);
    for (int i = 0; i < ARGUMENT_LIMIT; i++) {
        words[i] = va_arg(arguments, void *);
    }
    va_end(arguments);

    const struct perf_event_attr *attr = words[0];
    if (sysno == SYS_perf_event_open &&
        (attr->type == PERF_TYPE_RAW || attr->type == TYPE_ATOM || attr->type == TYPE_IBS)) {
        int pid = (int)(long)words[1];
        bool opens = attr->type != TYPE_IBS || ibs_accepts(attr, pid);

        log_attempt(attr, pid, opens);
        if (!opens) {
            errno = EINVAL;
            return -1;
        }
        memcpy(silent, attr, attr->size);
        silent->type = PERF_TYPE_SOFTWARE;
        silent->config = PERF_COUNT_SW_DUMMY;
        silent->precise_ip = 0;
        words[0] = silent;
    }
    return real(sysno, words[0], words[1], words[2], words[3], words[4], words[5]);
}
