/* What the recordings behind a hunt could see, and what they could not. */
#ifndef REPORTER_HUNT_COVERAGE_H
#define REPORTER_HUNT_COVERAGE_H

#include "common/profile/profile.h"
#include "common/util/array.h"

/* Throughout, strings are borrowed from the profile or are constants. */
struct host {
    const char *name;
    uint64_t key;          /* finding_id_host_key of the name */
    bool measured;         /* some recording of it could have shown a contended load */
    bool inferred;         /* or a stall, on the timer */
    bool sampled_stores;   /* without them, no writer can be seen */
    const char *blindness; /* why it is neither measured nor inferred; else NULL */
};

/* A build of a binary whose samples have no names. */
struct missing_binary {
    const char *name;
    const char *path;
    const char *build_id;
    const char *problem;
    uint64_t samples;
    uint64_t recordings;
};

/* Samples that gave no evidence, for one reason. */
struct sample_loss {
    const char *reason;
    uint64_t samples;
};

/* How much a recording could say about the memory of one binary. */
enum insight {
    INSIGHT_ADDRESSES,
    INSIGHT_SYMBOLS,
    INSIGHT_TYPES,
    INSIGHT_COUNT,
};

static inline enum insight insight_of(const struct binary_row *binary)
{
    if (binary->problem) {
        return INSIGHT_ADDRESSES;
    }
    return binary->has_dwarf ? INSIGHT_TYPES : INSIGHT_SYMBOLS;
}

/* Every build and version of one binary. */
struct program {
    uint64_t key; /* finding_id_program_key of its name */
    /* Values */
    uint64_t recordings[INSIGHT_COUNT]; /* those that could have shown contention */
};

/* Starts zeroed. */
struct coverage {
    ARRAY_OF(struct host) hosts; /* by name */
    uint32_t *host_by_name;      /* owned: for each string id, its index in `hosts` plus one */
    size_t measured_hosts;
    size_t inferred_hosts;
    size_t blind_hosts;
    size_t storeless_hosts;
    uint64_t recordings;
    uint64_t samples;
    uint64_t usable_samples;
    uint64_t lost_samples;
    uint64_t unsymbolized_samples;
    uint64_t recorded_ns;
    uint64_t cpu_time_ns; /* as sampled by the timer */
    uint64_t first_ns;    /* when the dated recordings start; 0 if none is */
    uint64_t last_ns;
    ARRAY_OF(struct missing_binary) missing_binaries; /* most samples first */
    ARRAY_OF(struct sample_loss) losses;              /* likewise */
    struct row_set programs;                          /* struct program */
};

/* The profile must be finished, and outlive the result. */
MUST_CHECK bool coverage_measure(const struct profile *profile, struct coverage *coverage,
                                 struct error *error);
void coverage_release(struct coverage *coverage);

/* Whether no recording at all could have shown contention. */
static inline bool coverage_is_blind(const struct coverage *coverage)
{
    return coverage->blind_hosts == coverage->hosts.count;
}

/* The program with this short name, or NULL if no usable recording has a sample in it. */
const struct program *coverage_program(const struct coverage *coverage, const char *name);

/* Why a recording could not have shown contention, or NULL if it could. */
const char *coverage_blindness(const struct profile *profile,
                               const struct recording_row *recording);

#endif
