/* One night's findings, set against the earlier nights of an archive. */
#ifndef REPORTER_NIGHTLY_NIGHT_H
#define REPORTER_NIGHTLY_NIGHT_H

#include "common/profile/gaps.h"
#include "reporter/hunt/suppressions.h"
#include "reporter/nightly/archive.h"
#include "reporter/nightly/trends.h"

/* A host with usable samples on an earlier night, and none tonight. */
struct absent_host {
    const char *name;
    const char *last_seen;
    const char *reason;
};

/* The caller zeroes it and sets the first five fields, which are borrowed. */
struct night {
    const char *day;
    struct findings *findings;         /* its builds learn of the earlier nights */
    struct gaps *gaps;                 /* gains a line for each earlier night that is unreadable */
    struct suppressions *suppressions; /* for the earlier nights */
    struct diff_options diff_options;

    const char *previous_day; /* NULL on the first night, and then there are no `changes` */
    struct changes changes;
    struct trends trends;
    ARRAY_OF(struct absent_host) missing_hosts; /* most recently seen first, then by name */
    size_t newly_missing_hosts;                 /* those last seen on `previous_day` */

    struct profile *previous_profile;
    struct findings previous_findings;
    struct row_set host_keys;
    struct arena text;
};

/* Reads the earlier nights one at a time. The night must not move afterwards. */
MUST_CHECK bool night_look_back(struct night *night, struct archive *archive, struct error *error);

void night_release(struct night *night);

#endif
