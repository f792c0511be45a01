/*
 * The totals of every finding, without its name or its rows: enough to choose those that a report
 * can show, before they are read. Findings of static variables are few, and are left out of this,
 * since their ids depend on their accesses.
 */
#ifndef COMMON_PROFILE_FINDING_TOTALS_H
#define COMMON_PROFILE_FINDING_TOTALS_H

#include "common/profile/profile_file.h"
#include "common/util/array.h"
#include "common/util/buffer.h"

struct finding_total {
    uint64_t key;
    /* Values */
    uint64_t evidence;
    uint64_t program; /* finding_id_program_key of its binary; 0 if its accesses decide that */
    struct judgement_tally judged;
    struct wide_sum cost[SAMPLER_COUNT];
};

struct finding_totals {
    enum line_span span;
    struct row_set findings;            /* struct finding_total */
    uint64_t contention[SAMPLER_COUNT]; /* these two are of all lines */
    struct wide_sum cost[SAMPLER_COUNT];
};

struct finding_totals finding_totals_empty(enum line_span span);
void finding_totals_release(struct finding_totals *totals);
#define AUTO_FINDING_TOTALS CLEANUP(finding_totals_release)

/* What finding_totals_add_profile reads. */
struct profile_needs finding_totals_needs(enum line_span span);

static inline bool finding_totals_cover(const struct line_row *line)
{
    return line->kind != LINE_SYMBOLS;
}

/* The key of such a line's finding. */
MUST_CHECK bool finding_totals_key(const struct profile *profile, const struct line_row *line,
                                   struct buffer *scratch, uint64_t *key, struct error *error);

/* Adds to a set of keys those of all such lines. */
MUST_CHECK bool finding_totals_list_keys(const struct profile *profile, enum line_span span,
                                         struct row_set *keys, struct error *error);

/* The profile need not be finished. */
MUST_CHECK bool finding_totals_add_profile(struct finding_totals *totals,
                                           const struct profile *profile, struct error *error);

/* The same for what the scope takes of a file, one part at a time. */
MUST_CHECK bool finding_totals_add_file(struct finding_totals *totals,
                                        const struct profile_file *file,
                                        const struct profile_scope *scope, struct error *error);

MUST_CHECK bool finding_totals_add_finding(struct finding_totals *totals,
                                           const struct finding_total *more, struct error *error);
MUST_CHECK bool finding_totals_add(struct finding_totals *totals, const struct finding_totals *more,
                                   struct error *error);

enum {
    /* So many of the costliest are kept in any case, of each kind of evidence. */
    LEADING_FINDINGS = 1000
};

/* The findings that a report may show. All borrowed. */
struct finding_choice {
    enum line_span span;
    size_t count;                /* of the costliest, beyond LEADING_FINDINGS */
    const string_list *binaries; /* as for --dsos; may be NULL */
    const char *id;              /* of one more, or NULL */
};

/* Whether a list as for --dsos is empty, or names the program with this key. */
bool finding_choice_takes_program(const string_list *binaries, uint64_t program);

/* Adds to a set of keys those of the costliest, and of all in which any sharing was seen. */
MUST_CHECK bool finding_totals_choose(const struct finding_totals *totals,
                                      const struct finding_choice *choice, struct row_set *keys,
                                      struct error *error);

/* Counts by verdict those of the chosen binaries that are not in the set. */
void finding_totals_count_others(const struct finding_totals *totals,
                                 const struct finding_choice *choice, const struct row_set *keys,
                                 uint64_t counts[VERDICT_COUNT]);

#endif
