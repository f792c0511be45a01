/*
 * For how long each side of a diff could have seen a finding.
 *
 * That takes a usable recording of the finding's program, and names as good as the ones that gave
 * the finding its id: a variable is invisible without symbols, a type without DWARF, and a bare
 * address in any other build. Such a condition is called a lens.
 */
#ifndef REPORTER_DIFF_EXPOSURE_H
#define REPORTER_DIFF_EXPOSURE_H

#include "reporter/diff/noise.h"
#include "reporter/hunt/findings.h"

struct lenses {
    uint64_t exact;   /* recordings in which the finding would have its id */
    uint64_t program; /* recordings of its program, under whatever names */
};

struct lenses lenses_of(const struct findings *findings, const struct finding *finding);

struct lens_time {
    uint64_t lens;
    /* Values */
    uint64_t all_ns[SIDE_COUNT][SAMPLER_COUNT];
    uint64_t paired_ns[SIDE_COUNT][SAMPLER_COUNT]; /* on the hosts that both sides have */
    uint64_t hosts[SIDE_COUNT];
    uint64_t paired_hosts;
};

struct exposure {
    struct row_set lenses; /* struct lens_time */
    struct row_set hosts;
    double mean_period[SIDE_COUNT][SAMPLER_COUNT];
};

/* Measures the lenses of every finding of both sides. Release it even after a failure. */
MUST_CHECK bool exposure_measure(const struct findings *const sides[SIDE_COUNT],
                                 struct exposure *exposure, struct error *error);
void exposure_release(struct exposure *exposure);

/* Never NULL for a lens of one of those findings. */
const struct lens_time *exposure_of(const struct exposure *exposure, uint64_t lens);

/* Whether both sides recorded this host, with this sampler, through this lens. */
bool exposure_is_paired(const struct exposure *exposure, uint64_t lens, uint64_t host_key,
                        uint64_t sampler);

#endif
