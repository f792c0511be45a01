/*
 * Records, collects and sends on a schedule. Between rounds it retries what waits in the spool.
 * Nothing that goes wrong in a round ends it: that is logged, and the next round comes. SIGHUP
 * makes it read its config and send what waits; SIGUSR1 adds a round.
 */
#ifndef COLLECTOR_AGENT_AGENT_H
#define COLLECTOR_AGENT_AGENT_H

#include "collector/agent/round.h"
#include "collector/spool/sender.h"

/* All borrowed. */
struct agent_options {
    struct round_options round;   /* but for its scratch folder, which is in the spool */
    struct sender_options sender; /* needs a spool; its config's file is read anew each time */
    int request_descriptor;       /* from stop_signals_catch_with_requests */
    uint64_t interval_ns;
    uint64_t rounds; /* 0: until it is stopped */
    bool starts_now; /* rather than at a random point of the first interval */
    void (*inform)(void *context, const char *line); /* of what went well; gets `warn_context` */
    void (*on_ready)(void *context);
};

struct agent_summary {
    bool was_stopped;
    bool could_not_sample;     /* in some round */
    struct sender_tally tally; /* over all rounds; `waiting` and `denied` are as at the end */
};

/* Lowers the calling thread's CPU and I/O priority, which its threads and children inherit. */
MUST_CHECK bool agent_run(const struct agent_options *options, struct agent_summary *summary,
                          struct error *error);

#endif
