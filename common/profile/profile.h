/*
 * A profile in memory: what one recording, or any number of merged ones, boils down to.
 *
 * It is a string pool and a set of tables of integer rows. One schema (schema.h) says how each
 * column merges, and merging, ordering and encoding are written once against it. Merging is
 * associative and commutative, and the empty profile is its identity: after profile_finish, equal
 * inputs give equal rows with equal ids, however they were combined.
 *
 * A profile that a failed call was changing is fit only to be freed.
 */
#ifndef COMMON_PROFILE_PROFILE_H
#define COMMON_PROFILE_PROFILE_H

#include <assert.h>

#include "common/profile/count_rows.h"
#include "common/profile/layout_rows.h"
#include "common/profile/naming_rows.h"
#include "common/profile/service_rows.h"
#include "common/profile/sharing_rows.h"

/* Raised by each change that adds a table, a column or an enum value. */
enum {
    PROFILE_FORMAT = 4
};

/* The permanent numbers of proto/profile.proto. */
enum table_id {
    TABLE_RECORDINGS,     /* struct recording_row */
    TABLE_LABELS,         /* struct label_row */
    TABLE_FACTS,          /* struct label_row */
    TABLE_TALLIES,        /* struct tally_row */
    TABLE_BINARIES,       /* struct binary_row */
    TABLE_EVENTS,         /* struct event_row */
    TABLE_COUNTS,         /* struct count_row */
    TABLE_FUNCTIONS,      /* struct function_row */
    TABLE_SITES,          /* struct site_row */
    TABLE_FRAMES,         /* struct frame_row */
    TABLE_THREADS,        /* struct thread_row */
    TABLE_HISTS,          /* struct hist_row */
    TABLE_HIST_LATENCIES, /* struct latency_row */
    /* These seven are for single lines; line_span_table gives the double ones. */
    TABLE_LINES,          /* struct line_row */
    TABLE_LINE_HOSTS,     /* struct line_host_row */
    TABLE_LINE_LATENCIES, /* struct latency_row */
    TABLE_ACCESSES,       /* struct access_row */
    TABLE_MEMBERS,        /* struct member_row */
    TABLE_PAIRS,          /* struct pair_row */
    TABLE_INSTANCES,      /* struct instance_row */
    TABLE_DOUBLE_LINES,
    TABLE_DOUBLE_LINE_HOSTS,
    TABLE_DOUBLE_LINE_LATENCIES,
    TABLE_DOUBLE_ACCESSES,
    TABLE_DOUBLE_MEMBERS,
    TABLE_DOUBLE_PAIRS,
    TABLE_DOUBLE_INSTANCES,
    TABLE_INSTANCE_ACCESSES, /* struct instance_access_row, for both spans */
    TABLE_ORIGINS,           /* struct origin_row */
    TABLE_DOUBLE_ORIGINS,
    TABLE_FIELD_THREADS, /* struct field_thread_row */
    TABLE_DOUBLE_FIELD_THREADS,
    TABLE_FORMER_LINES, /* struct former_line_row */
    TABLE_DOUBLE_FORMER_LINES,
    TABLE_LINE_BUILDS, /* struct line_build_row */
    TABLE_DOUBLE_LINE_BUILDS,
    TABLE_TYPES,       /* struct type_row */
    TABLE_TYPE_FIELDS, /* struct type_field_row */
    TABLE_FIELD_PAIRS, /* struct field_pair_row */
    TABLE_CONFLICTS,   /* struct conflict_row */
    TABLE_DOUBLE_CONFLICTS,
    TABLE_SERVICES,      /* struct service_row */
    TABLE_LINE_SERVICES, /* struct line_service_row */
    TABLE_DOUBLE_LINE_SERVICES,
    TABLE_MISSED_FUNCTIONS, /* struct missed_function_row */
    TABLE_SERVICE_EVENTS,   /* struct service_event_row */
    TABLE_SERVICE_COUNTS,   /* struct service_count_row */
    TABLE_SERVICE_TALLIES,  /* struct service_tally_row */
    TABLE_SERVICE_BINARIES, /* struct service_binary_row */
    TABLE_PLACES,           /* struct place_row */
    TABLE_LINE_SITES,       /* struct line_site_row */
    TABLE_DOUBLE_LINE_SITES,
    TABLE_LINE_ACTORS, /* struct line_actor_row */
    TABLE_DOUBLE_LINE_ACTORS,
    TABLE_COUNT,
};

enum line_span {
    SPAN_SINGLE,
    SPAN_DOUBLE,
    SPAN_COUNT
};

enum table_id line_span_table(enum table_id single, enum line_span span);

#define TABLE_BIT(table) (UINT64_C(1) << (table))
#define ALL_TABLES (TABLE_BIT(TABLE_COUNT) - 1)

/* What only naming a profile later needs. */
#define NAMING_TABLES                                                                             \
    (TABLE_BIT(TABLE_PLACES) | TABLE_BIT(TABLE_LINE_SITES) | TABLE_BIT(TABLE_DOUBLE_LINE_SITES) | \
     TABLE_BIT(TABLE_LINE_ACTORS) | TABLE_BIT(TABLE_DOUBLE_LINE_ACTORS))

/* What a reader of a profile will look at, so that nothing else is computed, decoded or sent. */
struct profile_needs {
    uint64_t tables;     /* TABLE_BIT of each; what they refer to comes with them */
    uint64_t dimensions; /* the optional ones to keep, where the sources have them */
};

struct profile {
    struct string_pool strings;
    struct row_set tables[TABLE_COUNT];
    struct profile_needs has; /* the tables that any recording has, the dimensions that all have */
    uint32_t newest_format;   /* of the files that it was read from; above ours, some was skipped */
    bool finished;            /* nothing was added since profile_finish */
    bool is_part; /* one service's rows of several recordings, though it may name only one */
    /* From fleet_read_leading, with the number of findings that were added up. */
    bool has_only_leading;
    uint64_t minor_findings[VERDICT_COUNT];
};

/* An empty profile that will keep what `needs` names. NULL when memory runs out. */
struct profile *profile_new(struct profile_needs needs);
void profile_free(struct profile *profile); /* accepts NULL */

static inline void profile_free_at(struct profile **profile)
{
    profile_free(*profile);
}
#define AUTO_PROFILE CLEANUP(profile_free_at)

/* Reading. Rows are borrowed until the profile changes. */

static inline bool profile_has(const struct profile *profile, enum table_id table)
{
    return (profile->has.tables & TABLE_BIT(table)) != 0;
}

static inline size_t profile_count(const struct profile *profile, enum table_id table)
{
    return profile->tables[table].count;
}

/* All have, but those that were read for encoding: see narrow_hists.h. */
static inline bool profile_has_wide_hists(const struct profile *profile)
{
    return profile->tables[TABLE_HISTS].row_words * sizeof(uint64_t) == sizeof(struct hist_row);
}

/* The table as an array of its row struct. In a finished profile it is sorted by key. */
static inline const void *profile_rows(const struct profile *profile, enum table_id table)
{
    assert(table != TABLE_HISTS || profile_has_wide_hists(profile));
    return profile->tables[table].words;
}

/* Id 0 gives a row of zeros, so a reference can always be followed. */
const void *profile_row(const struct profile *profile, enum table_id table, row_id id);

/* In a finished profile, the run of rows whose first field is `first`. */
const void *profile_rows_of(const struct profile *profile, enum table_id table, uint64_t first,
                            size_t *count);

/* The same by the id of its first row, or 0. */
row_id profile_first_row_of(const struct profile *profile, enum table_id table, uint64_t first,
                            size_t *count);

/* If so, it keeps only the leading instances of each line. */
static inline bool profile_is_of_several(const struct profile *profile)
{
    return profile->is_part || profile_count(profile, TABLE_RECORDINGS) > 1;
}

/* Whether some table that has one of these dimensions in its key has rows. */
bool profile_has_rows_by(const struct profile *profile, uint64_t dimensions);

/* In a finished profile, ids compare as their strings do under strcmp. */
static inline const char *profile_text(const struct profile *profile, string_id id)
{
    return string_pool_text(&profile->strings, id);
}

/* Writing */

/* Longer text is cut to this. */
enum {
    PROFILE_TEXT_LIMIT_BYTES = 1 << 20
};

MUST_CHECK bool profile_add_text(struct profile *profile, const char *text, string_id *id,
                                 struct error *error);

/* Adds the row, or combines it with the one that has its key. `id` may be NULL. */
MUST_CHECK bool profile_add_row(struct profile *profile, enum table_id table, const void *row,
                                row_id *id, struct error *error);

/*
 * Adds `from` to `into`, which is then no longer finished. It keeps every table that either has,
 * and notes which recordings lack it. Refuses, changing nothing, if they have a recording in
 * common.
 */
MUST_CHECK bool profile_merge(struct profile *into, const struct profile *from,
                              struct error *error);

/* The same without that check, for parts of the same recordings: each thread's, or each service's.
 */
MUST_CHECK bool profile_merge_part(struct profile *into, const struct profile *part,
                                   struct error *error);

/*
 * Makes a finished copy with no more than `kept`, and than what `format` knows, which is ours or 1.
 * Rows that then have one key are added up. The caller owns it.
 */
MUST_CHECK bool profile_reduce(const struct profile *profile, struct profile_needs kept,
                               uint32_t format, struct profile **reduced, struct error *error);

/* Makes these its tables. Any that it gains are missing from every recording; it loses no rows. */
void profile_set_tables(struct profile *profile, uint64_t tables);

/*
 * Brings a profile into its one canonical form: surplus instances, and the rows and strings that
 * nothing refers to, are dropped, and everything is sorted. Changes every id.
 */
MUST_CHECK bool profile_finish(struct profile *profile, struct error *error);

/* A profile of one recording can say whose its hists are even if it did not keep DIMENSION_HOST. */
void profile_assume_host(struct profile *profile);

#endif
