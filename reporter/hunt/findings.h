/*
 * Findings: a profile's contended lines, grouped into one per cause, costed and ranked.
 *
 * Periods of different samplers have different units, so costs are never added across samplers.
 * Each sampler's costs become shares, and the shares are averaged, weighted by the contended loads
 * that each sampler saw. Inferred findings stand apart: their share is of sampled CPU time.
 *
 * The work is linear in the rows of the profile, but for sorting the findings.
 */
#ifndef REPORTER_HUNT_FINDINGS_H
#define REPORTER_HUNT_FINDINGS_H

#include "common/profile/finding_id.h"
#include "reporter/coverage/coverage.h"
#include "reporter/hunt/build_index.h"

/* What one sampler saw of one finding on one host. */
struct host_cost {
    uint32_t host; /* index in the coverage's hosts */
    uint32_t sampler;
    uint64_t contention; /* contended loads, or stalls */
    double cost;         /* in the sampler's unit */
};

struct finding_line {
    row_id line;
    double share; /* in the finding's unit */
};

/* What an earlier hitmap called a finding, or a part of it. */
struct former_name {
    uint64_t key;
    struct finding_id_text id;
    const char *object;
    const char *dso;
    uint64_t contention; /* that went by this name */
    bool has_namesakes;  /* it is still the id wherever only one program of that name ran */
    bool is_heir;        /* no finding has this id now, and none that ranks higher had it */
};

/* One service's part of a finding. */
struct service_part {
    double share;        /* in the finding's unit */
    uint64_t contention; /* 0 if an older hitmap collected some of it */
    bool is_judged;      /* false if one collected all of it */
    enum verdict verdict;
    double cpu_share; /* of its own CPU time; these two as in `struct worth` */
    double cores;
};

/* See worth.h. The numbers are NaN where unknown, and upper bounds for a measured finding. */
struct worth {
    double cpu_share; /* of the CPU time of its services */
    double cores;
    const char **services;      /* the costliest first */
    struct service_part *parts; /* one for each of them */
    size_t service_count;
};

/* Everything that it points to belongs to its `struct findings`, or to the profile. */
struct finding {
    uint64_t key;
    struct finding_id_text id;
    const char *object;
    const char *dso;
    const char *code_dso; /* where most of its contended accesses are made; often the same */
    enum evidence evidence;
    enum line_kind kind;
    struct conclusion conclusion;
    struct judgement_tally judged;
    double share;
    struct worth worth;
    uint64_t contention; /* contended loads, or stalls */
    uint64_t remote_contention;
    uint64_t stores;
    uint64_t instances;
    uint64_t most_threads;
    uint64_t line_bytes;
    size_t host_count;
    struct finding_line *lines; /* costliest first */
    size_t line_count;
    const struct host_cost *costs; /* one for each host and sampler */
    size_t cost_count;
    struct former_name *formers; /* most contention first */
    size_t former_count;
    const char *suppressed_by; /* the rule that accepts it, or NULL */
};

struct row_run {
    const void *rows;
    size_t count;
};

/* One program's part of a line that unrelated programs of one name have in common. */
struct line_part {
    struct line_row row;
    row_id whole;
    const char *mark; /* tells its program from the others */
    struct row_run accesses;
    struct row_run members;
    struct row_run hosts;
};

/* Findings of a large fleet that were added up as it was read. None of them is sharing. */
struct minor_findings {
    size_t counts[VERDICT_COUNT];
    double share; /* of the measured ones */
};

/* Starts zeroed. */
struct findings {
    const struct profile *profile; /* borrowed */
    enum line_span span;
    struct coverage coverage;
    struct build_index builds;
    struct finding *items; /* measured, then inferred; each by falling share */
    size_t count;
    struct minor_findings left_out; /* they are in the totals and the shares, but not in `items` */
    double share_per_cost[SAMPLER_COUNT];
    uint64_t contended_loads;
    uint64_t stalls;
    double *host_shares; /* for each host, its measured share and then its inferred one */
    size_t whole_line_count;
    ARRAY_OF(struct line_part) parts; /* their ids follow those of the profile's lines */
    struct row_set indexes;           /* from key to position in `items` */
    struct arena arena;
    /* Borrowed, or NULL. If the profile is an outline, some of the findings again, read in full. */
    const struct findings *details;
};

/* The tables that findings and their details are made from. */
struct profile_needs findings_needs(enum line_span span);

/* The profile must be finished, and outlive the findings. */
MUST_CHECK bool findings_build(const struct profile *profile, enum line_span span,
                               struct findings *findings, struct error *error);
void findings_release(struct findings *findings);

/* Drops those that are not wanted. False when memory runs out. */
MUST_CHECK bool findings_keep(struct findings *findings,
                              bool (*is_wanted)(const void *context, const struct finding *finding),
                              const void *context);

/* The finding with this key, or NULL. */
const struct finding *findings_find(const struct findings *findings, uint64_t key);

/*
 * The finding with this id, this object or an id that starts so; failing those, the one that had it
 * formerly. Fails unless there is just one.
 */
MUST_CHECK bool findings_choose(const struct findings *findings, const char *wanted,
                                const struct finding **chosen, struct error *error);

/* Whether all that describes it was read. If not, only a brief row can be made of it. */
static inline bool finding_has_details(const struct findings *findings,
                                       const struct finding *finding)
{
    return !findings->details || findings_find(findings->details, finding->key);
}

/* False sharing, true sharing or mixed: what a programmer can do something about. */
static inline bool finding_is_sharing(const struct finding *finding)
{
    return finding->conclusion.verdict <= VERDICT_MIXED;
}

/* Whether the line mostly holds several objects of its type, side by side. */
static inline bool hunt_line_is_crowded(const struct line_row *line)
{
    return line->kind == LINE_TYPE && line->crowded_instances > line->instances / 2;
}

/* The binary whose recordings could have shown it, or NULL if that is unknown. */
const struct covered_program *finding_program(const struct findings *findings,
                                              const struct finding *finding);

/* How many hosts ran its program, and could have shown it. */
size_t finding_hosts_seen(const struct findings *findings, const struct finding *finding);

/* NULL for a line of the profile. */
static inline const struct line_part *findings_part(const struct findings *findings, row_id line)
{
    return line > findings->whole_line_count
               ? &findings->parts.items[line - findings->whole_line_count - 1]
               : NULL;
}

const struct line_row *findings_line(const struct findings *findings, row_id line);

/* A line's rows in TABLE_ACCESSES, TABLE_MEMBERS and the like, for the findings' span. */
const void *findings_rows_of(const struct findings *findings, enum table_id table, row_id line,
                             size_t *count);

static inline struct line_accesses findings_accesses_of(const struct findings *findings,
                                                        row_id line)
{
    struct line_accesses accesses;

    accesses.rows = findings_rows_of(findings, TABLE_ACCESSES, line, &accesses.count);
    return accesses;
}

const char *finding_evidence_name(enum evidence evidence); /* "measured" */
const char *finding_sampler_name(enum sampler sampler);    /* "pebs" */

#endif
