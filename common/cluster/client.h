/*
 * Calls to shards. Each waits for its reply, and ends within its deadlines whatever the shard or
 * the network does. Threads may call different shards at once, but not the same one.
 */
#ifndef COMMON_CLUSTER_CLIENT_H
#define COMMON_CLUSTER_CLIENT_H

#include "common/cluster/config.h"
#include "common/cluster/wire.h"

struct client;

enum {
    NO_STOP_DESCRIPTOR = -1
};

/*
 * Borrows the config. `timeout_ns` is how long a shard may stay silent; 0 is the default. Once
 * `stop_descriptor` is readable, every call and pause ends at once.
 */
MUST_CHECK bool client_open(const struct cluster_config *config, uint64_t timeout_ns,
                            int stop_descriptor, struct client **client, struct error *error);
void client_close(struct client *client); /* accepts NULL */

static inline void client_close_at(struct client **client)
{
    client_close(*client);
}
#define AUTO_CLIENT CLEANUP(client_close_at)

const struct cluster_config *client_config(const struct client *client);

struct call {
    enum operation operation;
    const ProtobufCMessage *request;              /* borrowed; NULL for an empty body */
    const ProtobufCMessageDescriptor *reply_type; /* NULL to leave the reply's body as it is */
    uint64_t timeout_ns;                          /* shortens the client's; 0: it does not */
};

/* Starts zeroed, and owns everything. */
struct reply {
    struct buffer body;
    void *message; /* of the call's reply_type */
    struct arena arena;
    uint32_t format; /* the newest that both sides know; 0 if the shard did not answer */
    bool has_clock;
    uint64_t clock_gap_ns; /* between the shard's and ours, either way, with the transit time */
};

void reply_release(struct reply *reply);
#define AUTO_REPLY CLEANUP(reply_release)

/* One attempt. Unless it is done, the error names the shard and the cause. */
enum outcome client_call(struct client *client, const struct shard_address *shard,
                         const struct call *call, struct reply *reply, struct error *error);

/* The same, with a few quick retries, which bridge a dropped connection or a restart. */
enum outcome client_ask(struct client *client, const struct shard_address *shard,
                        const struct call *call, struct reply *reply, struct error *error);

/* Sleeps. False if the stop descriptor cut it short. */
bool client_pause(const struct client *client, uint64_t duration_ns);

#endif
