/*
 * The builds of each program that a profile's usable recordings ran: where, when and for how long.
 * Making it is linear in the rows of TABLE_BINARIES, and each look-up is one hash probe.
 */
#ifndef REPORTER_HUNT_BUILD_INDEX_H
#define REPORTER_HUNT_BUILD_INDEX_H

#include "reporter/coverage/coverage.h"

/* Measured and inferred findings each go by the recordings of their own kind. */
struct indexed_build {
    uint64_t program; /* finding_id_program_key of its name */
    uint64_t evidence;
    uint64_t id_hash; /* of the build-id's text, so that profiles can be matched */
    /* Values */
    string_id build_id;     /* 0 if the recordings have none */
    string_id path;         /* the first by name */
    uint64_t first_seen_ns; /* 0 if no recording of it is dated */
    uint64_t hosts;
    uint64_t recorded_ns[DEBUG_LEVEL_COUNT][SAMPLER_COUNT];
    uint64_t position; /* among its program's builds */
    row_id last_recording;
};

/* Starts zeroed. */
struct build_index {
    struct row_set builds; /* struct indexed_build */
    struct row_set programs;
    struct row_set hosts;
    const struct indexed_build **by_program;
    uint64_t since_ns; /* the first recording that was looked at; 0 if none is dated */
};

struct program_builds {
    const struct indexed_build *const
        *items; /* borrowed from the index, in the order of `position` */
    size_t count;
};

/* Release it even after a failure. */
MUST_CHECK bool build_index_make(const struct coverage *coverage, struct build_index *index,
                                 struct error *error);
void build_index_release(struct build_index *index);

/* Moves `first_seen_ns` back for the builds that another profile, such as an earlier night's, has.
 */
void build_index_add_history(struct build_index *index, const struct build_index *earlier);

struct program_builds build_index_of_program(const struct build_index *index, uint64_t program,
                                             enum evidence evidence);

/* NULL if the program has no such build. */
const struct indexed_build *build_index_find(const struct build_index *index, uint64_t program,
                                             enum evidence evidence, const char *build_id);

/* The one build of the program that a host of the coverage ran; NULL if it ran several, or none. */
const struct indexed_build *build_index_sole_on_host(const struct build_index *index,
                                                     uint64_t program, enum evidence evidence,
                                                     size_t host);

#endif
