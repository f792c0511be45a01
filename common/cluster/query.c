#include "common/cluster/query.h"

#include "common/cluster/losses.h"

enum {
    /* A round ends early when a shard goes down, or a recording is replaced, between its steps. */
    EXACT_ROUNDS = 3
};

/* A config that lacks a new shard would give totals that look whole and are not. */
static bool note_unknown_shards(const struct survey *survey, struct gaps *gaps, struct error *error)
{
    const struct cluster_config *config = client_config(survey->client);

    for (size_t i = 0; i < survey->count; i++) {
        const Wire__Listing *listing = survey->members[i].reply.message;
        bool is_newer = listing && listing->generation > config->generation;

        for (size_t j = 0; is_newer && j < listing->n_shards; j++) {
            if (!config_shard(config, listing->shards[j]) &&
                !gaps_add(gaps, error, "shard %u was not asked: %s is out of date and lacks it",
                          listing->shards[j], config->path)) {
                return false;
            }
        }
    }
    return true;
}

static bool note_conflict(const struct survey *survey, const struct stored_copy *owner,
                          const struct stored_copy *copy, struct gaps *gaps, struct error *error)
{
    if (owner->replaces || fingerprint_compare(owner->digest, copy->digest) == 0) {
        return true;
    }
    return gaps_add(gaps, error,
                    "recording %s is on shard %u, and with other content on shard %u, which is "
                    "left out; send the right one with --replace",
                    fingerprint_format(owner->id).text, survey->members[owner->shard].shard->number,
                    survey->members[copy->shard].shard->number);
}

static bool assign_owners(const struct query *query, struct cluster_fleet *cluster,
                          struct error *error)
{
    struct survey *survey = cluster->survey;
    AUTO_ARRAY stored_copy_list copies = {0};
    const struct stored_copy *owner = NULL;
    AUTO_LOSSES struct losses losses = {0};

    if (!survey_list(survey, query->selection, &copies, error) ||
        !note_unknown_shards(survey, &cluster->gaps, error) ||
        !losses_find(survey, query->selection, &losses, error) ||
        !losses_add_gaps(&losses, &cluster->gaps, error)) {
        return false;
    }
    for (size_t i = 0; i < copies.count; i++) {
        const struct stored_copy *copy = &copies.items[i];

        if (query->left_out && row_set_find(query->left_out, &copy->id)) {
            continue;
        }
        if (owner && fingerprint_compare(owner->id, copy->id) == 0) {
            if (!note_conflict(survey, owner, copy, &cluster->gaps, error)) {
                return false;
            }
            continue;
        }
        owner = copy;
        if (!ARRAY_PUSH(&cluster->owned,
                        (struct owned_copy){owner->id, owner->serial, owner->shard})) {
            return failure_memory(error);
        }
    }
    cluster_fleet_start(cluster);
    return true;
}

static bool hand_over_gaps(struct survey *survey, const struct query *query,
                           struct cluster_fleet *cluster, struct gaps *gaps, struct error *error)
{
    CLEANUP(missing_hosts_release) struct missing_hosts hosts = {0};

    gaps_sort(&cluster->gaps);
    for (size_t i = 0; i < cluster->gaps.lines.count; i++) {
        if (!gaps_add(gaps, error, "%s", cluster->gaps.lines.items[i])) {
            return false;
        }
    }
    return survey_missing_hosts(survey, query->selection, &hosts, error) &&
           survey_add_gaps(survey, &hosts, gaps, error);
}

bool query_run(const struct cluster_config *config, const struct query *query, query_reader *read,
               void *context, struct gaps *gaps, struct error *error)
{
    AUTO_CLIENT struct client *client = NULL;
    AUTO_SURVEY struct survey survey = {0};

    if (!client_open(config, query->timeout_ns, NO_STOP_DESCRIPTOR, &client, error) ||
        !survey_begin(&survey, client, error)) {
        return false;
    }
    for (size_t round = 0;; round++) {
        CLEANUP(cluster_fleet_release)
        struct cluster_fleet cluster = {
            .survey = &survey,
            .timeout_ns = query->timeout_ns,
            .worker_count = min_u64(max_u64(query->thread_count, 1), FLEET_WORKER_LIMIT),
            .exact = round < EXACT_ROUNDS,
        };

        if (!assign_owners(query, &cluster, error) || !survey_require_any(&survey, error)) {
            return false;
        }
        if (read(context, &cluster, error)) {
            return survey_require_any(&survey, error) &&
                   hand_over_gaps(&survey, query, &cluster, gaps, error);
        }
        if (!cluster.is_unsettled || !survey_require_any(&survey, error)) {
            return false;
        }
    }
}

static bool read_recordings(void *context, struct cluster_fleet *cluster, struct error *error)
{
    const struct fleet fleet = cluster_fleet_as_fleet(cluster);

    return fleet_read(&fleet, &(struct profile_scope){0}, context, error);
}

bool query_list_recordings(const struct cluster_config *config, const struct query *query,
                           struct profile **recordings, struct gaps *gaps, struct error *error)
{
    AUTO_PROFILE struct profile *listed = NULL;

    if (!query_run(config, query, read_recordings, &listed, gaps, error)) {
        return false;
    }
    *recordings = TAKE(listed);
    return true;
}
