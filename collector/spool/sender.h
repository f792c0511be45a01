/*
 * Takes profiles to their shards, through a spool if there is one. A passing failure is retried
 * with back-off; a final refusal, or a damaged file, is set aside and the rest goes on.
 */
#ifndef COLLECTOR_SPOOL_SENDER_H
#define COLLECTOR_SPOOL_SENDER_H

#include "common/cluster/config.h"

/* All borrowed for the sender's life. */
struct sender_options {
    const struct cluster_config *config;
    const char *spool;          /* NULL: none */
    uint64_t spool_limit_bytes; /* 0: the default */
    uint64_t timeout_ns; /* how long a shard may stay silent, or keep failing; 0: the default */
    int stop_descriptor; /* as for client_open */
    /* Told everything that goes wrong, one line at a time. It may quote untrusted text. */
    void (*warn)(void *context, const char *line);
    void *warn_context;
};

/* What became of the profiles. */
struct sender_tally {
    uint64_t stored;
    uint64_t duplicates;  /* their shards had them already */
    uint64_t waiting;     /* in the spool, as of the last flush */
    uint64_t refused;     /* for good */
    uint64_t damaged;     /* spool files */
    uint64_t dropped;     /* from a full spool */
    uint64_t undelivered; /* neither sent nor spooled */
    uint64_t unfinished;  /* an older version may remain somewhere, or the spool is unusable */
    bool denied;          /* a shard refused the key: waiting will not help */
};

/* For one thread at a time. */
struct sender;

MUST_CHECK bool sender_open(const struct sender_options *options, struct sender **sender,
                            struct error *error);

/* Delivers the .hitmap file of one recording, or leaves it in the spool. `name` is for messages. */
void sender_send(struct sender *sender, const void *bytes, size_t size, bool replace,
                 const char *name);

/* Sends what waits in the spool, oldest first. */
void sender_flush(struct sender *sender);

/* Frees the sender. */
struct sender_tally sender_close(struct sender *sender);

#endif
