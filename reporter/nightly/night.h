/* One night's findings, set against the earlier nights of an archive. */
#ifndef REPORTER_NIGHTLY_NIGHT_H
#define REPORTER_NIGHTLY_NIGHT_H

#include "common/profile/gaps.h"
#include "reporter/gate/gate.h"
#include "reporter/nightly/archive.h"
#include "reporter/nightly/night_lines.h"
#include "reporter/nightly/trends.h"

/* A host with usable samples on an earlier night, and none tonight. */
struct absent_host {
    const char *name;
    const char *last_seen;
    const char *reason;
};

/* The caller zeroes it and sets the first eight fields, which are borrowed. */
struct night {
    const char *day;
    const struct profile *profile;   /* the day's merge; of one in parts, just its recordings */
    const struct profile_file *file; /* the whole of one in parts, or else NULL */
    struct gate *gate;
    struct gaps *gaps; /* gains the gate's, and one for each earlier night that is unreadable */
    struct diff_options diff_options;
    const char *service; /* whose part of the fleet's night it is, or NULL */
    size_t thread_count; /* for reading earlier nights */

    struct findings *findings; /* its builds learn of the earlier nights */
    size_t source_gap_count;   /* the gaps begin with the caller's, and go on with the gate's */
    size_t gate_gap_count;
    const char *previous_day; /* NULL on the first night, and then there are no `changes` */
    struct changes changes;
    struct trends trends;
    ARRAY_OF(struct absent_host) missing_hosts; /* most recently seen first, then by name */
    size_t newly_missing_hosts;                 /* those last seen on `previous_day` */

    struct night_lines lines; /* if the profile is in parts */
    struct profile *leading;  /* and then the outline that the findings are built from */
    struct findings own_findings;
    struct profile *details_profile; /* these two: see details.h */
    struct findings details;
    struct row_set leading_keys; /* of all the nights, if any is in parts */
    bool reads_leading;
    struct profile *previous_profile;
    struct findings previous_findings;
    struct row_set host_keys;
    struct arena text;
};

/* Sets the findings. The night must not move afterwards. */
MUST_CHECK bool night_find(struct night *night, struct archive *archive, struct error *error);

/* Then reads the earlier nights, one at a time. */
MUST_CHECK bool night_look_back(struct night *night, struct archive *archive, struct error *error);

/* Of a night that has looked back: "failed", "undecided" if anything is missing, or "passed". */
const char *night_gate_result(const struct night *night);

void night_release(struct night *night);

#endif
