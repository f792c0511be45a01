/*
 * What each hardware sampler can show, by CPU model and kernel. Recording chooses its method by
 * this, and reports tell by it whether "nothing found" means anything. docs/record.md has the
 * table.
 */
#ifndef COMMON_PROFILE_SAMPLER_TABLE_H
#define COMMON_PROFILE_SAMPLER_TABLE_H

#include "common/profile/rows.h"

/* The strings are borrowed, and empty if unknown. */
struct sampler_host {
    enum sampler sampler;
    const char *cpu_id; /* as perf records it, or as cpu_id.h has it */
    const char *os_release;
    bool has_snoop_events; /* Arm SPE: the core's event packets say when data was snooped */
};

enum sampler_limit {
    SAMPLER_MISSES_CONTENTION, /* all of it, or so much that seeing none proves nothing */
    /* Distributions backport what the kernels below lack, so only a trial can tell. */
    SAMPLER_MAY_LACK_ADDRESSES,
    SAMPLER_MAY_NEED_WHOLE_SYSTEM,
};

/* Why the limit applies, as a static phrase; NULL if it does not. */
const char *sampler_table_find(const struct sampler_host *host, enum sampler_limit limit);

/* What the source codes in an Arm core's SPE records mean is up to its designer. */
enum spe_source_codes {
    SPE_CODES_UNKNOWN,
    SPE_CODES_COMMON,
    SPE_CODES_AMPERE,
    SPE_CODES_HISILICON,
};

enum spe_source_codes sampler_table_spe_codes(uint64_t midr);

#endif
