#include "common/cluster/witness.h"

#include "common/cluster/routing.h"

enum {
    WITNESSES_PER_HOST = 2
};

#define WITNESS_TIMEOUT_NS (3 * NS_PER_SECOND)

static void tell(struct witnesses *witnesses, size_t index)
{
    const struct shard_address *shard = &client_config(witnesses->client)->shards.items[index];
    Wire__Sighting *sightings[SIGHTING_LIMIT];
    Wire__Sightings request = WIRE__SIGHTINGS__INIT;
    struct call call = {OPERATION_WITNESS, &request.base, NULL, WITNESS_TIMEOUT_NS};
    AUTO_REPLY struct reply reply = {0};
    struct error ignored;

    request.sightings = sightings;
    request.n_sightings = witnesses->untold[index].count;
    for (size_t i = 0; i < request.n_sightings; i++) {
        sightings[i] = &witnesses->untold[index].items[i];
    }
    if (request.n_sightings > 0 && !witnesses->out_of_reach[index]) {
        witnesses->out_of_reach[index] =
            client_call(witnesses->client, shard, &call, &reply, &ignored) != OUTCOME_DONE;
    }
}

static void tell_all(struct witnesses *witnesses)
{
    for (size_t i = 0; witnesses->noted > 0 && i < client_config(witnesses->client)->shards.count;
         i++) {
        tell(witnesses, i);
        witnesses->untold[i].count = 0;
    }
    witnesses->noted = 0;
    arena_release(&witnesses->text);
}

void witnesses_note(struct witnesses *witnesses, const struct shard_address *holder,
                    const struct identity *identity, uint64_t filed_ns)
{
    const struct cluster_config *config = client_config(witnesses->client);
    const struct buffer *labels = &identity->labels;
    Wire__Sighting sighting = WIRE__SIGHTING__INIT;
    struct route route;

    sighting.host = arena_strdup(&witnesses->text, identity->host);
    sighting.shard = holder->number;
    sighting.filed_ns = filed_ns;
    sighting.labels.len = labels->size;
    sighting.labels.data =
        (uint8_t *)arena_strndup(&witnesses->text, buffer_text(labels), labels->size);
    if (!sighting.host || !sighting.labels.data) {
        return;
    }
    route_for_host(config, identity->host, &route);
    for (size_t i = 0, chosen = 0; i < route.count && chosen < WITNESSES_PER_HOST; i++) {
        size_t index = config_index_of(config, route.shards[i]);

        if (route.shards[i] != holder && !witnesses->out_of_reach[index] &&
            ARRAY_PUSH(&witnesses->untold[index], sighting)) {
            chosen++;
        }
    }
    if (++witnesses->noted == SIGHTING_LIMIT) {
        tell_all(witnesses);
    }
}

void witnesses_finish(struct witnesses *witnesses)
{
    tell_all(witnesses);
    for (size_t i = 0; i < SHARD_LIMIT; i++) {
        free(witnesses->untold[i].items);
    }
    *witnesses = (struct witnesses){.client = witnesses->client};
}
