#include "common/cluster/host_locations.h"

#include "common/cluster/routing.h"

enum {
    SHARDS_TOLD_PER_HOST = 2
};

#define TELLING_TIMEOUT_NS (3 * NS_PER_SECOND)

static void tell(struct host_locations *locations, size_t index)
{
    const struct shard_address *shard = &client_config(locations->client)->shards.items[index];
    Wire__HostLocation *pointers[LOCATION_LIMIT];
    Wire__HostLocations request = WIRE__HOST_LOCATIONS__INIT;
    struct call call = {OPERATION_NOTE_LOCATIONS, &request.base, NULL, TELLING_TIMEOUT_NS};
    AUTO_REPLY struct reply reply = {0};
    struct error ignored;

    request.locations = pointers;
    request.n_locations = locations->untold[index].count;
    for (size_t i = 0; i < request.n_locations; i++) {
        pointers[i] = &locations->untold[index].items[i];
    }
    if (request.n_locations > 0 && !locations->out_of_reach[index]) {
        locations->out_of_reach[index] =
            client_call(locations->client, shard, &call, &reply, &ignored) != OUTCOME_DONE;
    }
}

static void tell_all(struct host_locations *locations)
{
    for (size_t i = 0; locations->noted > 0 && i < client_config(locations->client)->shards.count;
         i++) {
        tell(locations, i);
        locations->untold[i].count = 0;
    }
    locations->noted = 0;
    arena_release(&locations->text);
}

void host_locations_note(struct host_locations *locations, const struct shard_address *holder,
                         const struct upload_info *info, const Wire__Receipt *receipt)
{
    const struct cluster_config *config = client_config(locations->client);
    const struct buffer *labels = &info->labels;
    Wire__HostLocation location = WIRE__HOST_LOCATION__INIT;
    struct route route;

    location.host = arena_strdup(&locations->text, info->host);
    location.shard = holder->number;
    location.filed_ns = receipt->filed_ns;
    location.has_run = location.has_serial = receipt->has_run;
    location.run = receipt->run;
    location.serial = receipt->serial;
    location.labels.len = labels->size;
    location.labels.data =
        (uint8_t *)arena_strndup(&locations->text, buffer_text(labels), labels->size);
    if (!location.host || !location.labels.data) {
        return;
    }
    route_for_host(config, info->host, &route);
    for (size_t i = 0, chosen = 0; i < route.count && chosen < SHARDS_TOLD_PER_HOST; i++) {
        size_t index = config_index_of(config, route.shards[i]);

        if (route.shards[i] != holder && !locations->out_of_reach[index] &&
            ARRAY_PUSH(&locations->untold[index], location)) {
            chosen++;
        }
    }
    if (++locations->noted == LOCATION_LIMIT) {
        tell_all(locations);
    }
}

void host_locations_finish(struct host_locations *locations)
{
    tell_all(locations);
    for (size_t i = 0; i < SHARD_LIMIT; i++) {
        free(locations->untold[i].items);
    }
    *locations = (struct host_locations){.client = locations->client};
}
