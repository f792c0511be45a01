/*
 * What a report rests on: its recordings and hosts, what they could see, and what they could not.
 * Every report and warning takes these figures from here.
 */
#ifndef REPORTER_COVERAGE_COVERAGE_H
#define REPORTER_COVERAGE_COVERAGE_H

#include "common/profile/profile.h"
#include "common/util/arena.h"
#include "common/util/array.h"
#include "reporter/coverage/services.h"
#include "reporter/coverage/unjudged.h"

/* Why a recording could not have shown contention. */
enum blindness {
    BLIND_NOT,
    BLIND_COUNTS_ONLY, /* perf stat output, which was never meant to */
    BLIND_CANNOT_SAMPLE,
    BLIND_NO_SAMPLES,
    BLIND_NO_MEMORY_EVENTS,
    BLIND_NO_ADDRESSES,
    BLIND_NO_LOADS,
    BLIND_NO_DATA_SOURCE,
    BLIND_SAMPLER, /* see sampler_table.h */
    BLIND_NOT_SAVED,
    BLINDNESS_COUNT,
};

enum blindness coverage_blindness(const struct profile *profile,
                                  const struct recording_row *recording);
const char *coverage_blindness_words(enum blindness blindness); /* NULL for BLIND_NOT */

static inline enum evidence coverage_evidence_of(const struct recording_row *recording)
{
    return recording->sampler == SAMPLER_TIMER ? EVIDENCE_INFERRED : EVIDENCE_MEASURED;
}

/* Throughout, strings are borrowed from the profile or are constants. */
struct covered_host {
    const char *name;
    uint64_t key;          /* finding_id_host_key of the name */
    bool measured;         /* some recording of it could have shown a contended load */
    bool inferred;         /* or a stall, on the timer */
    bool sampled_stores;   /* without them, no writer can be seen */
    bool has_sampling;     /* it sent more than perf stat counts */
    const char *blindness; /* why it is neither measured nor inferred; else NULL */
};

/* A build of a binary whose samples have no names. */
struct missing_binary {
    const char *name;
    const char *path;
    const char *build_id;
    const char *problem; /* why it has no symbols; NULL if they only miss these addresses */
    uint64_t samples;
    uint64_t recordings;
    uint64_t shared_contention; /* of the lines that it would name, where they are or seem shared */
    uint64_t contention;        /* of those lines, and of its nameless code on any */
};

/* Samples that gave no evidence, for one reason. */
struct sample_loss {
    const char *reason;
    uint64_t samples;
};

/* How much a recording could say about the memory of one binary. */
enum debug_level {
    DEBUG_LEVEL_NONE,
    DEBUG_LEVEL_SYMBOLS,
    DEBUG_LEVEL_TYPES,
    DEBUG_LEVEL_COUNT,
};

static inline enum debug_level debug_level_of(const struct binary_row *binary)
{
    if (binary->problem) {
        return DEBUG_LEVEL_NONE;
    }
    return binary->has_dwarf ? DEBUG_LEVEL_TYPES : DEBUG_LEVEL_SYMBOLS;
}

/* Every build and version of one binary. */
struct covered_program {
    uint64_t key; /* finding_id_program_key of its name */
    /* Values */
    uint64_t recordings[DEBUG_LEVEL_COUNT]; /* those that could have shown contention */
    uint64_t hosts[EVIDENCE_COUNT];         /* of those recordings */
};

/* Starts zeroed. */
struct coverage {
    const struct profile *profile;       /* borrowed */
    ARRAY_OF(struct covered_host) hosts; /* by name */
    uint32_t *host_by_name; /* owned: for each string id, its index in `hosts` plus one */
    size_t measured_hosts;
    size_t inferred_hosts;
    size_t blind_hosts;       /* they tried to sample */
    size_t counts_only_hosts; /* they did not */
    size_t storeless_hosts;
    uint64_t recordings;
    uint64_t recordings_by[BLINDNESS_COUNT];
    uint64_t measured_recordings; /* of those that are not blind, all but the timer's */
    uint64_t timer_recordings;
    uint64_t simulated_recordings;
    uint64_t samples;
    uint64_t usable_samples;
    uint64_t lost_samples;
    uint64_t lost_records;
    uint64_t unsymbolized_samples;
    uint64_t recorded_ns;
    uint64_t cpu_time_ns; /* as sampled by the timer */
    struct unjudged unjudged;
    uint64_t first_ns; /* when the dated recordings start; 0 if none is */
    uint64_t last_ns;
    ARRAY_OF(struct missing_binary) missing_binaries; /* first those that findings lack */
    ARRAY_OF(struct sample_loss) losses;              /* most samples first */
    struct row_set programs;                          /* struct covered_program */
    struct row_set services;                          /* struct covered_service */
    size_t damaged_recordings;
    string_list notes; /* what every report must say, in every format; sorted */
    struct arena text;
};

/* The profile must be finished, and outlive the result. */
MUST_CHECK bool coverage_measure(const struct profile *profile, struct coverage *coverage,
                                 struct error *error);
void coverage_release(struct coverage *coverage);

/* Whether no recording at all could have shown contention. */
static inline bool coverage_is_blind(const struct coverage *coverage)
{
    return coverage->recordings_by[BLIND_NOT] == 0;
}

/* The program with this short name, or NULL if no usable recording has a sample in it. */
const struct covered_program *coverage_program(const struct coverage *coverage, const char *name);

/* The host of one of the profile's recordings. */
const struct covered_host *coverage_host_of(const struct coverage *coverage,
                                            const struct recording_row *recording);

#endif
