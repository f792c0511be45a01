#include "cli/cluster/session.h"

#include <string.h>

#include "common/util/text.h"

static const struct option_spec session_specs[] = {
    {0, "cluster", "FILE", OPTION_TEXT, offsetof(struct session_options, cluster),
     "the config that names the shards and holds the key"},
    {0, "timeout", "SECONDS", OPTION_DURATION, offsetof(struct session_options, timeout_ns),
     "how long a shard may stay silent (20)"},
    {0},
};

struct option_group session_option_group(struct session_options *options)
{
    return (struct option_group){"Cluster", session_specs, options};
}

bool cluster_config_load(const char *path, struct cluster_config *config, struct error *error)
{
    if (!path) {
        return failure_usage(error, "--cluster FILE is required");
    }
    if (!config_load(path, config, error)) {
        return false;
    }
    if (config->exposed) {
        command_warn(EXPOSED_CONFIG_WARNING, path);
    }
    return true;
}

bool cluster_session_open(const struct session_options *options, struct cluster_session *session,
                          struct error *error)
{
    return cluster_config_load(options->cluster, &session->config, error) &&
           client_open(&session->config, options->timeout_ns, NO_STOP_DESCRIPTOR, &session->client,
                       error) &&
           survey_begin(&session->survey, session->client, error);
}

void cluster_session_close(struct cluster_session *session)
{
    survey_release(&session->survey);
    client_close(TAKE(session->client));
    config_release(&session->config);
}

bool session_parse_shard(const struct cluster_config *config, const char *text,
                         const struct shard_address **shard, struct error *error)
{
    const char *digits = text + (text_starts_with(text, "shard-") ? strlen("shard-") : 0);
    uint64_t number;

    *shard = text_parse_u64(digits, &number) ? config_shard(config, number) : NULL;
    return *shard || failure_usage(error, "%s has no shard '%s'", config->path, text);
}
