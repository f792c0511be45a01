/*
 * A running shard. One thread owns the sockets and never touches the disk; lanes of workers carry
 * out the calls, so that queries and uploads never wait for each other; one more does the upkeep,
 * and another talks to the archive.
 */
#ifndef AGGREGATOR_SERVER_SHARD_H
#define AGGREGATOR_SERVER_SHARD_H

#include <stdint.h>

#include "common/util/error.h"

enum log_level {
    LOG_DETAIL, /* every call */
    LOG_NOTICE,
    LOG_WARNING,
};

/* The strings are borrowed for the shard's life. */
struct shard_options {
    const char *config_path;
    const char *folder;
    const char *archive;   /* a folder or s3://BUCKET/PREFIX; NULL: none */
    const char *listen;    /* NULL: as the config says */
    const char *metrics;   /* HOST:PORT for HTTP; NULL: none */
    uint64_t retain_ns;    /* 0: for ever */
    uint64_t rollup_batch; /* 0: the default */
    /* Called from any thread. The line may quote untrusted text. */
    void (*log)(void *context, enum log_level level, const char *line);
    void *log_context;
};

struct shard;

/* When this returns, the store is open and the sockets are bound. */
MUST_CHECK bool shard_start(const struct shard_options *options, struct shard **shard,
                            struct error *error);

/* Serves until `wake_descriptor` is readable. It can be called again. */
MUST_CHECK bool shard_serve(struct shard *shard, int wake_descriptor, struct error *error);

/* Reads the config again now. A shard does so by itself when the file changes. */
void shard_reload(struct shard *shard);

/* Finishes and acknowledges the commits under way, drops other calls, and frees the shard. */
void shard_stop(struct shard *shard); /* accepts NULL */

#endif
