/*
 * What became of each finding between two sets of recordings. Findings are matched by id or former
 * id, and compared by cost per recorded second on the hosts that both sets have. docs/hunt.md has
 * the rules.
 */
#ifndef REPORTER_DIFF_CHANGES_H
#define REPORTER_DIFF_CHANGES_H

#include <assert.h>

#include "reporter/diff/noise.h"
#include "reporter/hunt/findings.h"

#define DEFAULT_MINIMUM_CHANGE_PERCENT 25.0

/* In the order in which they are listed. */
enum change_kind {
    CHANGE_NEW,
    CHANGE_WORSE,
    CHANGE_BETTER,
    CHANGE_GONE,
    CHANGE_UNKNOWN,
    CHANGE_SAME,
    CHANGE_KIND_COUNT,
};

/* Why a change is the same or unknown. */
enum change_reason {
    REASON_NONE,
    REASON_WITHIN_NOISE,
    REASON_TOO_SMALL,
    REASON_TOO_FEW_SAMPLES,
    REASON_NOTHING_RECORDED,
    REASON_PROGRAM_NOT_RECORDED,
    REASON_HOSTS_NOT_RECORDED,
    REASON_OTHER_SAMPLER,
    REASON_OTHER_NAMES,
    REASON_NO_DURATION,
    REASON_TOO_BRIEF,
    REASON_WITHIN_SPREAD,
    REASON_TOO_RARE,
    REASON_NOT_JUDGED,
};

/* How closely the timer looked at a finding's program, on one side. */
struct timer_effort {
    double recordings;
    double ticks_each; /* NaN with none */
};

struct change {
    const struct finding *of[SIDE_COUNT]; /* borrowed; NULL on the side that does not have it */
    enum change_kind kind;
    enum change_reason reason;
    struct comparison comparison;
    double variance;    /* of the ratio's logarithm; see variation.h */
    bool paired;        /* compared on the hosts that both sides have, else on all hosts */
    double paired_part; /* of its cost, on the side where that is least */
    /* On all the hosts that ran its program; NaN where the sampler did not look. */
    double cost_per_second[SIDE_COUNT][SAMPLER_COUNT];
    struct timer_effort efforts[SIDE_COUNT];
};

struct diff_options {
    double minimum_change_percent;
    bool any_host; /* hosts are interchangeable, as CI runners and containers are */
};

/* Starts zeroed. */
struct changes {
    const struct findings *sides[SIDE_COUNT]; /* borrowed */
    struct diff_options options;
    ARRAY_OF(struct change) list;     /* by kind, then by falling share */
    size_t counts[CHANGE_KIND_COUNT]; /* of those that are not suppressed */
};

MUST_CHECK bool changes_build(const struct findings *old, const struct findings *new,
                              const struct diff_options *options, struct changes *changes,
                              struct error *error);
void changes_release(struct changes *changes);

/* The newer of its findings. */
static inline const struct finding *change_finding(const struct change *change)
{
    assert(change->of[SIDE_OLD] || change->of[SIDE_NEW]);
    return change->of[SIDE_NEW] ? change->of[SIDE_NEW] : change->of[SIDE_OLD];
}

const char *change_name(enum change_kind kind); /* "worse" */

#endif
