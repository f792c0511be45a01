/* The worker threads. Each has its own connection to the store, and takes jobs of one lane. */
#ifndef AGGREGATOR_SERVER_LANES_H
#define AGGREGATOR_SERVER_LANES_H

#include "aggregator/server/job.h"

struct lanes;

/* The store must exist. Borrows the state. */
MUST_CHECK bool lanes_start(struct shard_state *state, struct lanes **lanes, struct error *error);

/* Lends the job until lanes_collect returns it. Meanwhile only `cancelled` may be touched. */
void lanes_submit(struct lanes *lanes, struct job *job);

/* Readable while there are finished jobs. */
int lanes_descriptor(const struct lanes *lanes);

/* The finished jobs, linked by `next`. */
struct job *lanes_collect(struct lanes *lanes);

/* Waits for the jobs that have begun, which can then be collected. The others never run. */
void lanes_halt(struct lanes *lanes);

/* Halts, and frees everything but the jobs. Accepts NULL. */
void lanes_free(struct lanes *lanes);

#endif
