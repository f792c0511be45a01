/*
 * For how long each side of a diff could have seen a finding.
 *
 * That takes a usable recording of the finding's program, and names as good as the ones that gave
 * the finding its id: a variable is invisible without symbols, a type without DWARF, and a bare
 * address in any other build. Each such condition is hashed to one word.
 */
#ifndef REPORTER_DIFF_OBSERVED_TIME_H
#define REPORTER_DIFF_OBSERVED_TIME_H

#include "reporter/diff/noise.h"
#include "reporter/hunt/findings.h"

/* The condition that every usable recording meets. */
#define ANY_RECORDING 0

struct visibility_conditions {
    uint64_t exact;   /* recordings in which the finding would have its id */
    uint64_t program; /* recordings of its program, under whatever names */
};

struct visibility_conditions observed_time_conditions(const struct findings *findings,
                                                      const struct finding *finding);

struct time_under_condition {
    uint64_t condition;
    /* Values */
    uint64_t all_ns[SIDE_COUNT][SAMPLER_COUNT];
    uint64_t paired_ns[SIDE_COUNT][SAMPLER_COUNT]; /* on the hosts that both sides have */
    uint64_t hosts[SIDE_COUNT];
    uint64_t hosts_by_sampler[SIDE_COUNT][SAMPLER_COUNT];
    uint64_t recordings[SIDE_COUNT][SAMPLER_COUNT];
    uint64_t paired_hosts;
};

struct observed_time {
    struct row_set conditions; /* struct time_under_condition */
    struct row_set hosts;
    double mean_period[SIDE_COUNT][SAMPLER_COUNT];
};

/* Measures the conditions of every finding of both sides. Release it even after a failure. */
MUST_CHECK bool observed_time_measure(const struct findings *const sides[SIDE_COUNT],
                                      struct observed_time *observed, struct error *error);
void observed_time_release(struct observed_time *observed);

/* Never NULL for ANY_RECORDING, or a condition of one of those findings. */
const struct time_under_condition *observed_time_of(const struct observed_time *observed,
                                                    uint64_t condition);

struct time_on_host {
    uint64_t ns[SIDE_COUNT];
    uint64_t recordings[SIDE_COUNT];
};

struct time_on_host observed_time_on_host(const struct observed_time *observed, uint64_t condition,
                                          uint64_t host_key, uint64_t sampler);

/* Whether both sides recorded this host, with this sampler, under this condition. */
bool observed_time_is_paired(const struct observed_time *observed, uint64_t condition,
                             uint64_t host_key, uint64_t sampler);

#endif
