#include "common/cluster/drain.h"

#include "common/cluster/routing.h"
#include "common/cluster/survey.h"
#include "common/cluster/witness.h"

/* The cluster as a drain finds it. Starts zeroed. */
struct stocktake {
    bool draining[SHARD_LIMIT];
    holding_list uncopied;
};

static void stocktake_release(struct stocktake *stock)
{
    free(stock->uncopied.items);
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
static bool is_covered(const struct stocktake *stock, const struct holding *own,
                       const struct holding *copies, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!stock->draining[copies[i].shard] && holding_precedence(&copies[i], own) <= 0) {
            return true;
        }
    }
    return false;
}

static bool find_uncopied(const holding_list *all, size_t source, struct stocktake *stock,
                          struct error *error)
{
    for (size_t first = 0, end = 0; first < all->count; first = end) {
        const struct holding *own = NULL;

        for (; end < all->count && !fingerprint_compare(all->items[end].id, all->items[first].id);
             end++) {
            own = all->items[end].shard == source ? &all->items[end] : own;
        }
        if (own && !is_covered(stock, own, &all->items[first], end - first) &&
            !ARRAY_PUSH(&stock->uncopied, *own)) {
            return failure_memory(error);
        }
    }
    return true;
}

static bool take_stock(struct client *client, const struct shard_address *shard,
                       struct stocktake *stock, struct error *error)
{
    const struct call status = {OPERATION_STATUS, NULL, &wire__status__descriptor, 0};
    size_t source = config_index_of(client_config(client), shard);
    AUTO_SURVEY struct survey survey = {0};
    AUTO_ARRAY holding_list all = {0};

    if (!survey_begin(&survey, client, error) || !survey_ask(&survey, &status, error) ||
        !require_all(&survey, error)) {
        return false;
    }
    for (size_t i = 0; i < survey.count; i++) {
        stock->draining[i] = ((const Wire__Status *)survey.members[i].reply.message)->draining;
    }
    if (!stock->draining[source]) {
        return failure(error, "it is not draining");
    }
    return survey_list(&survey, &(struct selection){0}, &all, error) &&
           require_all(&survey, error) && find_uncopied(&all, source, stock, error);
}

bool drain_verify(struct client *client, const struct shard_address *shard, struct error *error)
{
    CLEANUP(stocktake_release) struct stocktake stock = {0};

    return take_stock(client, shard, &stock, error) &&
           (stock.uncopied.count == 0 ||
            failure(error, "%zu of its recordings are on no other shard", stock.uncopied.count));
}

/* Gives it to the first shard on its host's route that is not draining. */
static enum outcome hand_over(struct witnesses *witnesses, const struct stocktake *stock,
                              const struct holding *holding, const struct buffer *profile,
                              struct error *error)
{
    const struct cluster_config *config = client_config(witnesses->client);
    Wire__Upload request = WIRE__UPLOAD__INIT;
    struct call call = {OPERATION_ADOPT, &request.base, &wire__receipt__descriptor, 0};
    AUTO_IDENTITY struct identity identity = {0};
    AUTO_REPLY struct reply reply = {0};
    struct route route;

    if (!identity_read(profile->bytes, profile->size, SCRUTINY_CHECKSUMS, &identity, error)) {
        return error->kind == ERROR_NO_MEMORY ? OUTCOME_PASSING : OUTCOME_REFUSED;
    }
    request.profile = wire_bytes(profile->bytes, profile->size);
    request.replace = holding->replaces;
    request.has_arrived_ns = true;
    request.arrived_ns = holding->arrived_ns;
    route_for_host(config, identity.host, &route);
    for (size_t i = 0; i < route.count; i++) {
        if (stock->draining[config_index_of(config, route.shards[i])]) {
            continue;
        }
        enum outcome outcome = client_ask(witnesses->client, route.shards[i], &call, &reply, error);
        if (outcome == OUTCOME_DONE) {
            witnesses_note(witnesses, route.shards[i], &identity,
                           ((const Wire__Receipt *)reply.message)->filed_ns);
        }
        return outcome;
    }
    error_set(error, ERROR_FAILED, "every shard is draining: add one, or undo a drain");
    return OUTCOME_DRAINING;
}

static bool copy_one(struct witnesses *witnesses, const struct shard_address *shard,
                     const struct stocktake *stock, const struct holding *holding,
                     struct drain_result *result, struct error *error)
{
    Wire__Fetch request = WIRE__FETCH__INIT;
    struct call call = {OPERATION_FETCH, &request.base, NULL, 0};
    AUTO_REPLY struct reply reply = {0};

    request.serial = holding->serial;
    enum outcome outcome = client_ask(witnesses->client, shard, &call, &reply, error);
    if (outcome == OUTCOME_DONE) {
        outcome = hand_over(witnesses, stock, holding, &reply.body, error);
    }
    result->copied += outcome == OUTCOME_DONE ? 1 : 0;
    if (outcome == OUTCOME_REFUSED) {
        struct error cause = *error;

        return gaps_add(&result->left_behind, error, "recording %s was not copied: %s",
                        fingerprint_format(holding->id).text, cause.message);
    }
    return outcome == OUTCOME_DONE || outcome == OUTCOME_STALE;
}

bool drain_copy(struct client *client, const struct shard_address *shard,
                struct drain_result *result, struct error *error)
{
    CLEANUP(stocktake_release) struct stocktake stock = {0};
    CLEANUP(witnesses_finish) struct witnesses witnesses = {.client = client};

    if (!take_stock(client, shard, &stock, error)) {
        return false;
    }
    /* A shard that is leaving would be a poor witness. */
    for (size_t i = 0; i < SHARD_LIMIT; i++) {
        witnesses.out_of_reach[i] = stock.draining[i];
    }
    for (size_t i = 0; i < stock.uncopied.count; i++) {
        if (!copy_one(&witnesses, shard, &stock, &stock.uncopied.items[i], result, error)) {
            return false;
        }
    }
    return true;
}
