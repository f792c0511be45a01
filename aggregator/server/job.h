/* A call whose body has arrived, as a worker sees it, and the table of what can be called. */
#ifndef AGGREGATOR_SERVER_JOB_H
#define AGGREGATOR_SERVER_JOB_H

#include "aggregator/server/state.h"
#include "aggregator/store/store.h"
#include "common/cluster/keys.h"
#include "common/cluster/upload_info.h"
#include "common/cluster/wire.h"

/* Each has its own threads and its own limits. */
enum lane_id {
    LANE_UPLOADS, /* its jobs share transactions, and so the cost of syncing */
    LANE_LOOKUPS,
    LANE_MERGES,
    LANE_ADMIN,
    LANE_COUNT,
};

enum {
    CALLER_TEXT_BYTES = 200
};

struct job {
    const struct operation_spec *spec;
    char caller[CALLER_TEXT_BYTES]; /* its key's name and its address, for the log */
    char key_name[KEY_NAME_LIMIT_BYTES + 1];
    enum role role;
    uint32_t format; /* the newest that both sides know */
    struct buffer body;
    atomic_bool cancelled; /* nobody waits for it any more */

    /* The worker's, until the job is handed back. */
    struct arena arena;
    void *request;           /* in the arena */
    struct upload_info info; /* of an upload */
    bool is_prepared;
    bool is_duplicate;
    enum outcome outcome;
    struct buffer reply;
    struct job *next; /* in a queue */
};

struct lane_worker {
    struct shard_state *state;
    struct store store;
};

/*
 * A step that fails with ERROR_REFUSED or ERROR_TOO_NEW has that outcome; any other is passing. In
 * the lane of uploads, a failure of `run` undoes the whole transaction: see job_decline.
 */
typedef bool job_step(struct lane_worker *worker, struct job *job, struct error *error);

struct operation_spec {
    const char *name;
    unsigned roles; /* a bit for each that may call it */
    enum lane_id lane;
    uint64_t body_limit_bytes;
    const ProtobufCMessageDescriptor *request_type; /* NULL if it has no body */
    job_step *prepare;                              /* before any transaction; may be NULL */
    job_step *run;
    void (*report)(struct lane_worker *worker,
                   const struct job *job); /* when all is over; or NULL */
};

/* NULL if there is no such operation. */
const struct operation_spec *operation_spec_of(uint32_t operation);

/* Ends the job with an outcome other than OUTCOME_DONE, and its reason. */
void job_decline(struct job *job, enum outcome outcome, const char *format, ...) PRINTF_LIKE(3);

/* Carries out jobs of one lane, which are linked by `next`, and gives each its outcome. */
void jobs_run(struct lane_worker *worker, struct job *first);

/* Frees what it owns, but not the job. */
void job_release(struct job *job);

#endif
