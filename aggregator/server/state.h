/* What the threads of one shard share. */
#ifndef AGGREGATOR_SERVER_STATE_H
#define AGGREGATOR_SERVER_STATE_H

#include <pthread.h>
#include <stdatomic.h>

#include "aggregator/server/shard.h"
#include "common/cluster/limits.h"

/* prometheus.c gives each its name and meaning. */
enum meter {
    METER_STORED,
    METER_DUPLICATES,
    METER_UPLOADS_REFUSED,
    METER_UPLOADS_FAILED,
    METER_UPLOAD_BYTES,
    METER_QUERIES,
    METER_QUERY_MS,
    METER_ROLLUPS_READ,
    METER_RECORDINGS_READ,
    METER_DENIED,
    METER_MALFORMED,
    METER_BUSY,
    METER_ROLLUPS_SEALED,
    METER_EXPIRED,
    METER_REPAIRS,
    METER_ARCHIVE_FAILURES,
    METER_REFILLED,
    /* Levels rather than counts */
    METER_CONNECTIONS,
    METER_CALLS,
    METER_RECORDINGS,
    METER_AWAITING_ROLLUP,
    METER_DAMAGED,
    METER_TOO_NEW,
    METER_FROM_THE_FUTURE,
    METER_EXPIRY_WAITING,
    METER_AWAITING_ARCHIVE,
    METER_AWAITING_ARCHIVE_SECONDS,
    METER_REFILLING,
    METER_AWAITING_REFILL,
    METER_DISK_FULL,
    METER_STORE_DAMAGED,
    METER_STORE_BYTES,
    METER_FREE_BYTES,
    METER_LAST_UPLOAD_SECONDS,
    METER_START_SECONDS,
    METER_COUNT,
};

enum {
    SHARD_WORKER_LIMIT = 17
};

enum shard_failure {
    FAILURE_OF_UPLOAD,
    FAILURE_OF_ARCHIVE,
    FAILURE_COUNT
};

/* The cluster as the shard's config has it. */
struct membership {
    uint64_t generation;
    uint32_t shards[SHARD_LIMIT];
    size_t count;
};

struct shard_state {
    struct shard_options options;
    uint64_t started_ns; /* monotonic */
    atomic_bool stopping;
    atomic_uint_fast64_t meters[METER_COUNT];
    atomic_uint_fast64_t changes; /* grows with every commit that changed the ledger */
    pthread_mutex_t write_turn;
    uint64_t run;                               /* names this start in receipts */
    atomic_uint_fast64_t expired_before_ns;     /* uploads from before this are refused */
    atomic_uint_fast64_t waiting_cut_off_ns;    /* of an expiry that waits for an admin, or 0 */
    atomic_uint_fast64_t out_of_descriptors_ns; /* monotonic: when it last was, or 0 */
    atomic_uint_fast64_t next_repair_ns;        /* monotonic: none is begun unasked before it */
    atomic_bool has_read_archive; /* and taken what the store lacked, since the start */

    /*
     * Workers share it while they use the store. A repair takes it, and closes their connections.
     */
    pthread_rwlock_t store_in_use;
    struct store *worker_stores[SHARD_WORKER_LIMIT];
    size_t worker_count;

    pthread_mutex_t lock; /* for the rest */
    struct membership membership;
    struct error failures[FAILURE_COUNT]; /* of the latest try; the message is empty if it worked */
    uint64_t warnings_since_ns;
    uint64_t warnings;
};

void state_init(struct shard_state *state, const struct shard_options *options);
void state_release(struct shard_state *state);

/* Warnings are limited to a few a minute, since any stranger can cause them. */
void state_log(struct shard_state *state, enum log_level level, const char *format, ...)
    PRINTF_LIKE(3);

static inline void meter_add(struct shard_state *state, enum meter meter, uint64_t amount)
{
    atomic_fetch_add(&state->meters[meter], amount);
}

static inline void meter_set(struct shard_state *state, enum meter meter, uint64_t level)
{
    atomic_store(&state->meters[meter], level);
}

static inline uint64_t meter_read(struct shard_state *state, enum meter meter)
{
    return atomic_load(&state->meters[meter]);
}

void state_set_membership(struct shard_state *state, const struct membership *membership);
struct membership state_membership(struct shard_state *state);

/* NULL clears it. */
void state_set_failure(struct shard_state *state, enum shard_failure which,
                       const struct error *failure);
struct error state_failure(struct shard_state *state, enum shard_failure which);

#endif
