#include "common/cluster/routing.h"

#include <string.h>
#include <xxhash.h>

static uint64_t score(const char *host, uint32_t shard_number)
{
    /* XXH3 mixes a short input's seed only lightly, so the number is hashed into one first. */
    uint8_t number[4] = {(uint8_t)shard_number, (uint8_t)(shard_number >> 8),
                         (uint8_t)(shard_number >> 16), (uint8_t)(shard_number >> 24)};

    return XXH3_64bits_withSeed(host, strlen(host), XXH3_64bits(number, sizeof(number)));
}

void route_for_host(const struct cluster_config *config, const char *host, struct route *route)
{
    uint64_t scores[SHARD_LIMIT];

    route->count = config->shards.count;
    for (size_t i = 0; i < route->count; i++) {
        const struct shard_address *shard = &config->shards.items[i];
        uint64_t own_score = score(host, shard->number);
        size_t place = i;

        for (; place > 0 && scores[place - 1] < own_score; place--) {
            scores[place] = scores[place - 1];
            route->shards[place] = route->shards[place - 1];
        }
        scores[place] = own_score;
        route->shards[place] = shard;
    }
}
