/*
 * Runs perf record with the best way that this machine has to see which memory is touched: the
 * CPU's own sampler (PEBS, IBS or SPE), or else the timer with the registers.
 *
 * First make a plan, then run it; a plan can be run any number of times.
 */
#ifndef COLLECTOR_RECORD_RECORD_H
#define COLLECTOR_RECORD_RECORD_H

#include "collector/record/held_files.h"
#include "collector/record/pmu.h"
#include "common/util/array.h"

enum record_method {
    RECORD_AUTO,
    RECORD_HARDWARE,
    RECORD_TIMER,
};

/* "auto", "hardware" or "timer"; NULL is auto. */
MUST_CHECK bool record_method_parse(const char *text, enum record_method *method,
                                    struct error *error);

/* All borrowed. Zero and NULL mean the default, or none. */
struct record_request {
    enum record_method method;
    const char *perf;   /* $HITMAP_PERF, or perf on the PATH */
    const char *output; /* perf.data. perf renames a file that is there to NAME.old */

    /* What to record. With neither a command nor pids, the whole system. */
    string_list command;
    const char *pids; /* such as "12,34" */
    const char *cpus; /* such as "0-3" */
    bool whole_system;
    uint64_t duration_ns; /* not with a command; 0: until stopped */

    uint64_t frequency_hz;
    uint64_t period; /* instead of a frequency */
    uint64_t least_latency_cycles;
    uint64_t byte_limit; /* on the recording and the scratch files of collecting; see budget.h */
    bool call_stacks;
    bool skips_jvms; /* read no process's memory; $HITMAP_NO_JVM says so too */
    bool user_only;

    /* It will be collected on this host at once: copy no binaries. See kept_files_link. */
    bool is_transient;
    /* Keep what perf and the command print; it then shows only in an error. */
    bool is_silent;
};

/* Borrows the request. */
struct record_plan {
    const struct record_request *request;
    enum memory_sampler sampler; /* MEMORY_SAMPLER_NONE: the timer */
    bool user_only;
    bool has_physical_addresses;
    bool times_kernel; /* the timer leaves the kernel out, but may say how long that ran */
    bool is_widened;   /* to the whole system, since the sampler cannot follow single processes */
    bool has_cgroups;  /* each sample says which one it is in */
    bool has_old_perf; /* before 5.12, which has no option about build-ids in maps */
    /* Why the timer replaces a sampler that is there, or what the sampler cannot do; else "". */
    char caveat[512];
};

/* The plan that should work, judging by what the machine lists. Runs nothing. */
MUST_CHECK bool record_plan_guess(const struct record_request *request, struct record_plan *plan,
                                  struct error *error);

/*
 * The best plan that does work, found by brief trial runs of perf. The error says why this host
 * cannot sample, and the remedy.
 */
MUST_CHECK bool record_plan_find(const struct record_request *request, struct record_plan *plan,
                                 struct error *error);

/* Gives up the plan's sampler, for this reason. Fails unless the timer may replace it. */
MUST_CHECK bool record_plan_pass_over(struct record_plan *plan, const char *reason,
                                      struct error *error);

bool record_plan_is_system_wide(const struct record_plan *plan);

/* Such as "Intel PEBS" or "the timer". Static. */
const char *record_plan_name(const struct record_plan *plan);

/* A line for the user, such as "recording with Intel PEBS, in user space only". */
struct record_plan_summary {
    char text[128];
};

struct record_plan_summary record_plan_summarize(const struct record_plan *plan);

/* Appends the perf command, quoted for a shell. */
void record_plan_append_command(const struct record_plan *plan, struct buffer *text);

/* Starts zeroed. */
struct record_outcome {
    uint64_t started_at_ns; /* by the wall clock, which SPE recordings do not carry */
    bool was_stopped;
    bool reached_limit; /* and so ended early */
    int command_status; /* as a shell gives it; 0 if there was no command, or it was stopped */
    struct held_files binaries;
    struct error keeping_problem; /* why some binaries or services may lose their names; or empty */
    struct error jvm_problem;     /* why some JVM was not captured; or empty */
};

void record_outcome_release(struct record_outcome *outcome);

/*
 * Returns when the command, the pids or the duration end, or soon after `stop_descriptor` becomes
 * readable; that may be -1, and is not read. Succeeds if a whole recording was written.
 */
MUST_CHECK bool record_run(const struct record_plan *plan, int stop_descriptor,
                           struct record_outcome *outcome, struct error *error);

#endif
