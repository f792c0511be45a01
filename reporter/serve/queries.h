/*
 * The queries that are waiting, running or answered. Each runs in a process of its own, with limits
 * on its time, its memory and its answer, so that it can neither stall the server nor grow it.
 * Requests that are the same share one query, and its answer is kept for a while, in a file with no
 * name.
 *
 * The caller's process must have one thread, since this forks.
 */
#ifndef REPORTER_SERVE_QUERIES_H
#define REPORTER_SERVE_QUERIES_H

#include <poll.h>
#include <sys/types.h>

#include "reporter/serve/answer.h"

enum {
    SERVE_QUERIES_MOST_RUNNING = 64
};

struct serve_limits {
    uint64_t running_queries;
    uint64_t memory_bytes; /* of each */
    uint64_t cache_ns;     /* how long an answer is given again; may be 0 */
};

/* The rest of it is the pool's own. */
struct serve_query {
    bool is_done;
    struct answer_head head; /* once it is done. With status 0, `failure` says why. */
    const char *failure;
    bool timed_out;
    int file; /* holds the answer; -1 if there is none */
    uint64_t bytes;

    const struct serve_route *route;
    struct serve_request request;
    char *key;
    size_t references;
    pid_t pid;                       /* 0 unless it runs */
    int lifeline;                    /* a pipe that ends when the process does */
    struct answer_head *shared_head; /* mapped in both processes */
    uint64_t since_ns;               /* when it began to wait, began to run, or was done */
};

/* The caller zeroes it and sets the first two fields. */
struct serve_queries {
    const struct serve_site *site; /* borrowed */
    struct serve_limits limits;
    ARRAY_OF(struct serve_query *) list; /* oldest first */
};

/*
 * Finds or queues the request's query, and may take the request's contents. The caller drops the
 * result. NULL if too many wait already, or memory runs out.
 */
struct serve_query *serve_queries_ask(struct serve_queries *queries,
                                      const struct serve_route *route,
                                      struct serve_request *request);
void serve_query_drop(struct serve_query *query); /* accepts NULL */

/* Collects what has ended, ends what is overdue, forgets what is old and starts what has room. */
void serve_queries_advance(struct serve_queries *queries);

/* Fills in what to poll so as to learn that a query has ended, and returns how many. */
size_t serve_queries_watch(const struct serve_queries *queries,
                           struct pollfd watched[SERVE_QUERIES_MOST_RUNNING]);

/* Ends every query, which is then done. Those that someone holds live on until they are dropped. */
void serve_queries_release(struct serve_queries *queries);

#endif
