/* Each finding's cost per recorded second, night by night. */
#ifndef REPORTER_NIGHTLY_TRENDS_H
#define REPORTER_NIGHTLY_TRENDS_H

#include "reporter/diff/changes.h"

enum {
    TREND_NIGHTS = 14
};

struct trend_point {
    bool is_set;
    bool known; /* false: the night could not have shown the finding */
    uint32_t hosts;
    uint64_t contention;
    double share;
    double level; /* its cost per second, as a fraction of the worst night's */
    double cost_per_second[SAMPLER_COUNT];
};

/* Named as on the last night that had it. */
struct trend {
    uint64_t key;
    struct finding_id_text id;
    const char *object;
    const char *dso;
    enum verdict verdict;
    enum evidence evidence;
    uint64_t program;
    double peak_share;
    bool was_sharing;
    const char *described_on; /* the last earlier night whose page describes it, or NULL */
    struct trend_point points[TREND_NIGHTS]; /* by age: tonight's is the first */
};

/* Starts zeroed, and owns its strings. */
struct trends {
    ARRAY_OF(struct trend) list; /* once finished: costliest first */
    const char *days[TREND_NIGHTS];
    struct row_set programs[TREND_NIGHTS];
    size_t night_count;
    struct row_set indexes;
    struct arena text;
};

/*
 * Adds the night on the old side of `changes`, whose new side is tonight. Nights come newest first,
 * starting with tonight compared with itself, and at most TREND_NIGHTS of them.
 */
MUST_CHECK bool trends_add_night(struct trends *trends, const char *day,
                                 const struct changes *changes, struct error *error);

/* Fills in the levels, and drops the findings that never mattered. */
void trends_finish(struct trends *trends);

void trends_release(struct trends *trends);

#endif
