/* Sending profiles to a cluster, for `collect --cluster`: the options, messages and exit status. */
#ifndef CLI_CLUSTER_DELIVERY_H
#define CLI_CLUSTER_DELIVERY_H

#include "cli/options.h"
#include "collector/spool/sender.h"
#include "common/profile/profile.h"

/* Starts zeroed. The strings are borrowed. */
struct delivery_options {
    const char *cluster;
    const char *spool;        /* NULL: none */
    uint64_t spool_limit_mib; /* 0: the default */
    uint64_t timeout_ns;      /* 0: the default */
    bool replace;
};

/* --cluster, --spool, --spool-limit, --timeout and --replace */
struct option_group delivery_option_group(struct delivery_options *options);

/* For a sender that borrows both arguments, and prints its warnings. */
struct sender_options delivery_sender_options(const struct delivery_options *options,
                                              const struct cluster_config *config);

/* The exit status that a sender's work amounts to. */
int delivery_status(const struct sender_tally *tally);

struct delivery;

/* Reads the config and opens the spool. Borrows the options. End it with delivery_finish. */
MUST_CHECK bool delivery_open(const struct delivery_options *options, bool quiet,
                              struct delivery **delivery, struct error *error);

/*
 * Sends, or spools, the sealed profile of one recording. `name` is its source, for messages. Safe
 * from many threads. Whatever goes wrong is printed, and counts towards the exit status.
 */
void delivery_add(struct delivery *delivery, const struct profile *profile, const char *name);

/* The same for the bytes of a .hitmap file, which saves decoding and encoding it. */
void delivery_add_encoded(struct delivery *delivery, const void *bytes, size_t size,
                          const char *name);

/*
 * Sends what waits in the spool, prints a summary unless `quiet`, frees the delivery and returns
 * the exit status.
 */
int delivery_finish(struct delivery *delivery);

#endif
