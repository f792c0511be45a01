/* Asking all the shards at once, and keeping track of those that do not answer. */
#ifndef COMMON_CLUSTER_SURVEY_H
#define COMMON_CLUSTER_SURVEY_H

#include "common/cluster/client.h"
#include "common/cluster/stored_copy.h"
#include "common/profile/gaps.h"

struct survey_member {
    const struct shard_address *shard;
    struct call call; /* for the next round; with no operation, the shard sits it out */
    enum outcome outcome;
    struct reply reply;
    struct error error;
    bool is_left_out; /* of every round, by the caller */
    bool down;        /* it failed in some round, and is asked no more */
};

/* Starts zeroed. Owns the members, one for each shard in the config's order. */
struct survey {
    struct client *client; /* borrowed */
    struct survey_member *members;
    size_t count;
};

MUST_CHECK bool survey_begin(struct survey *survey, struct client *client, struct error *error);
void survey_release(struct survey *survey);
#define AUTO_SURVEY CLEANUP(survey_release)

/*
 * One round: makes each member's own call, or `call` if that is not NULL. A shard that is out of
 * reach, or denies the key, is then down. Any other refusal but a stale listing is an error.
 */
MUST_CHECK bool survey_ask(struct survey *survey, const struct call *call, struct error *error);

size_t survey_down_count(const struct survey *survey);

/* Fails, with the first shard's reason, if all are down. */
MUST_CHECK bool survey_require_any(const struct survey *survey, struct error *error);

/* Lists the selected recordings, sorted as by stored_copies_sort. The replies are Wire__Listing. */
MUST_CHECK bool survey_list(struct survey *survey, const struct selection *selection,
                            stored_copy_list *copies, struct error *error);

struct missing_host {
    const char *name;
    uint32_t shard; /* its number */
    uint64_t latest_ns;
};

/* Starts zeroed, and owns the names. Sorted by shard and name, with no repeats. */
struct missing_hosts {
    ARRAY_OF(struct missing_host) list;
    struct arena names;
};

/* Asks the shards that are up which selected hosts have recordings on those that are down. */
MUST_CHECK bool survey_missing_hosts(struct survey *survey, const struct selection *selection,
                                     struct missing_hosts *hosts, struct error *error);
void missing_hosts_release(struct missing_hosts *hosts);

/* Adds the hosts of the survey's replies, which are Wire__HostLocations. */
MUST_CHECK bool missing_hosts_add_replies(struct missing_hosts *hosts, const struct survey *survey,
                                          struct error *error);

/* Appends "missing hosts: " and those of the shard with this number. */
void missing_hosts_name(const struct missing_hosts *hosts, uint32_t shard, struct buffer *out);

/* Adds a gap for each shard that is down, with its reason and its hosts. */
MUST_CHECK bool survey_add_gaps(const struct survey *survey, const struct missing_hosts *hosts,
                                struct gaps *gaps, struct error *error);

#endif
