#include "aggregator/admin/drain.h"

#include "common/cluster/host_locations.h"
#include "common/cluster/losses.h"
#include "common/cluster/routing.h"
#include "common/cluster/survey.h"

/* The cluster as a drain finds it. Starts zeroed. */
struct cluster_contents {
    bool draining[SHARD_LIMIT];
    bool doubts_damaged_shards; /* set by the caller: their copies do not count */
    bool is_doubted[SHARD_LIMIT];
    stored_copy_list uncopied;
    struct losses losses;
};

static void cluster_contents_release(struct cluster_contents *contents)
{
    free(contents->uncopied.items);
    losses_release(&contents->losses);
}

bool drain_set(struct client *client, const struct shard_address *shard, bool draining,
               struct error *error)
{
    Wire__Drain request = WIRE__DRAIN__INIT;
    struct call call = {OPERATION_DRAIN, &request.base, NULL, 0};
    AUTO_REPLY struct reply reply = {0};

    request.draining = draining;
    return client_ask(client, shard, &call, &reply, error) == OUTCOME_DONE;
}

static bool require_all(const struct survey *survey, struct error *error)
{
    for (size_t i = 0; i < survey->count; i++) {
        if (!survey->members[i].reply.message) {
            *error = survey->members[i].error;
            return false;
        }
    }
    return true;
}

/* Whether, among one recording's copies, a shard that stays has this one or one that wins. */
static bool is_covered(const struct cluster_contents *contents, const struct stored_copy *own,
                       const struct stored_copy *copies, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!contents->draining[copies[i].shard] && !contents->is_doubted[copies[i].shard] &&
            stored_copy_precedence(&copies[i], own) <= 0) {
            return true;
        }
    }
    return false;
}

static bool find_uncopied(const stored_copy_list *all, size_t source,
                          struct cluster_contents *contents, struct error *error)
{
    for (size_t first = 0, end = 0; first < all->count; first = end) {
        const struct stored_copy *own = NULL;

        for (; end < all->count && !fingerprint_compare(all->items[end].id, all->items[first].id);
             end++) {
            own = all->items[end].shard == source ? &all->items[end] : own;
        }
        if (own && !is_covered(contents, own, &all->items[first], end - first) &&
            !ARRAY_PUSH(&contents->uncopied, *own)) {
            return failure_memory(error);
        }
    }
    return true;
}

static bool list_contents(struct client *client, const struct shard_address *shard,
                          struct cluster_contents *contents, struct error *error)
{
    const struct call status = {OPERATION_STATUS, NULL, &wire__status__descriptor, 0};
    size_t source = config_index_of(client_config(client), shard);
    AUTO_SURVEY struct survey survey = {0};
    AUTO_ARRAY stored_copy_list all = {0};

    if (!survey_begin(&survey, client, error) || !survey_ask(&survey, &status, error) ||
        !require_all(&survey, error)) {
        return false;
    }
    for (size_t i = 0; i < survey.count; i++) {
        const Wire__Status *told = survey.members[i].reply.message;

        if (i == source && told->refilling) {
            return failure(error, "it has yet to refill from its archive");
        }
        contents->draining[i] = told->draining;
        contents->is_doubted[i] = contents->doubts_damaged_shards && told->damaged > 0;
    }
    if (!contents->draining[source]) {
        return failure(error, "it is not draining");
    }
    return survey_list(&survey, &(struct selection){0}, &all, error) &&
           require_all(&survey, error) &&
           losses_find(&survey, &(struct selection){0}, &contents->losses, error) &&
           find_uncopied(&all, source, contents, error);
}

bool drain_verify(struct client *client, const struct shard_address *shard, struct error *error)
{
    CLEANUP(cluster_contents_release) struct cluster_contents contents = {0};

    return list_contents(client, shard, &contents, error) &&
           (!losses_include(&contents.losses, shard->number) ||
            failure(error, "it has lost recordings, and no admin has accepted that")) &&
           (contents.uncopied.count == 0 ||
            failure(error, "%zu of its recordings are on no other shard", contents.uncopied.count));
}

/* Gives it to the first shard on its host's route that is not draining. */
static enum outcome hand_over(struct host_locations *locations,
                              const struct cluster_contents *contents,
                              const struct stored_copy *copy, const struct buffer *profile,
                              struct error *error)
{
    const struct cluster_config *config = client_config(locations->client);
    Wire__Upload request = WIRE__UPLOAD__INIT;
    struct call call = {OPERATION_ADOPT, &request.base, &wire__receipt__descriptor, 0};
    AUTO_UPLOAD_INFO struct upload_info info = {0};
    AUTO_REPLY struct reply reply = {0};
    struct route route;

    if (!upload_info_read(profile->bytes, profile->size, UPLOAD_CHECK_CHECKSUMS, &info, error)) {
        return wire_outcome_of_error(error);
    }
    request.profile = wire_bytes(profile->bytes, profile->size);
    request.replace = copy->replaces;
    request.has_arrived_ns = true;
    request.arrived_ns = copy->arrived_ns;
    route_for_host(config, info.host, &route);
    for (size_t i = 0; i < route.count; i++) {
        if (contents->draining[config_index_of(config, route.shards[i])]) {
            continue;
        }
        enum outcome outcome = client_ask(locations->client, route.shards[i], &call, &reply, error);
        if (outcome == OUTCOME_DONE) {
            host_locations_note(locations, route.shards[i], &info, reply.message);
        }
        return outcome;
    }
    error_set(error, ERROR_FAILED, "every shard is draining: add one, or undo a drain");
    return OUTCOME_DRAINING;
}

static bool copy_one(struct host_locations *locations, const struct shard_address *shard,
                     const struct cluster_contents *contents, const struct stored_copy *copy,
                     struct drain_result *result, struct error *error)
{
    Wire__Fetch request = WIRE__FETCH__INIT;
    struct call call = {OPERATION_FETCH, &request.base, NULL, 0};
    AUTO_REPLY struct reply reply = {0};

    request.serial = copy->serial;
    enum outcome outcome = client_ask(locations->client, shard, &call, &reply, error);
    if (outcome == OUTCOME_DONE) {
        outcome = hand_over(locations, contents, copy, &reply.body, error);
    }
    result->copied += outcome == OUTCOME_DONE ? 1 : 0;
    if (outcome == OUTCOME_REFUSED || outcome == OUTCOME_TOO_NEW) {
        struct error cause = *error;

        return gaps_add(&result->left_behind, error, "recording %s was not copied: %s",
                        fingerprint_format(copy->id).text, cause.message);
    }
    return outcome == OUTCOME_DONE || outcome == OUTCOME_STALE;
}

bool drain_copy(struct client *client, const struct shard_address *shard,
                struct drain_result *result, struct error *error)
{
    CLEANUP(cluster_contents_release)
    struct cluster_contents contents = {.doubts_damaged_shards = true};
    CLEANUP(host_locations_finish) struct host_locations locations = {.client = client};

    if (!list_contents(client, shard, &contents, error)) {
        return false;
    }
    if (losses_include(&contents.losses, shard->number) &&
        !losses_add_gaps(&contents.losses, &result->left_behind, error)) {
        return false;
    }
    /* A shard that is leaving will not be there to name the hosts. */
    for (size_t i = 0; i < SHARD_LIMIT; i++) {
        locations.out_of_reach[i] = contents.draining[i];
    }
    for (size_t i = 0; i < contents.uncopied.count; i++) {
        if (!copy_one(&locations, shard, &contents, &contents.uncopied.items[i], result, error)) {
            return false;
        }
    }
    return true;
}
