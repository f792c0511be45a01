/* A cluster's config: parsing it, routing by it, and editing a line of it. */
#include <assert.h>
#include <string.h>

#include "common/cluster/routing.h"
#include "fuzz/target.h"

static void check_edits(const uint8_t *data, size_t size)
{
    CLEANUP(buffer_release) struct buffer text = {0};
    CLEANUP(config_release) struct cluster_config edited = {0};
    struct error error;

    buffer_append(&text, data, size);
    bool survives = settings_edit(&text, "generation", NULL, &error) &&
                    settings_edit(&text, "generation", "77", &error) &&
                    config_parse("edited", text.bytes, text.size, &edited, &error);
    assert(survives && edited.generation == 77);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(config_release) struct cluster_config config = {0};
    struct error error;
    struct route route;

    if (!config_parse("fuzzed", data, size, &config, &error)) {
        assert(strncmp(error.message, "fuzzed: ", strlen("fuzzed: ")) == 0);
        return 0;
    }
    route_for_host(&config, "web-1", &route);
    assert(route.count > 0 && config_shard(&config, route.shards[0]->number) == route.shards[0]);
    for (size_t i = 0; i < config.grants.count; i++) {
        assert(config_grant(&config, &config.grants.items[i].key) == &config.grants.items[i]);
    }
    check_edits(data, size);
    return 0;
}
