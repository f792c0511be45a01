/* CPUs as perf identifies them: GenuineIntel-6-8F-8, or an Arm core's MIDR in hex. */
#ifndef COMMON_METRICS_CPU_ID_H
#define COMMON_METRICS_CPU_ID_H

#include <stdbool.h>

struct cpu_id {
    char text[64];
};

/* Empty if it cannot be found out. */
struct cpu_id cpu_id_of_this_machine(void);

/* What a formula's strcmp_cpuid_str asks. An Arm id also covers later revisions of its core. */
bool cpu_id_matches(const char *pattern, const char *cpu_id);

#endif
