/* Shares numbered jobs out among threads. */
#ifndef COMMON_UTIL_PARALLEL_H
#define COMMON_UTIL_PARALLEL_H

#include <stddef.h>

#include "common/util/error.h"

enum {
    PARALLEL_WORKER_LIMIT = 256
};

/* `worker` is below the worker count, and no two running jobs have the same one. */
typedef bool parallel_job(void *context, size_t worker, size_t job, struct error *error);

/*
 * Runs jobs 0 to job_count - 1, starting them in that order, on the calling thread and up to
 * worker_count - 1 others. After a failure no more are started, and the error is that of the
 * lowest job that failed.
 */
MUST_CHECK bool parallel_run(size_t worker_count, size_t job_count, parallel_job *run,
                             void *context, struct error *error);

/* How many CPUs this process may use. */
size_t parallel_cpu_count(void);

#endif
