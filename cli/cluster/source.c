#include "cli/cluster/source.h"

#include "cli/cluster/session.h"

bool cluster_source_load(const char *config_path, const struct query *query,
                         struct profile **profile, struct gaps *gaps, struct error *error)
{
    CLEANUP(config_release) struct cluster_config config = {0};

    return cluster_config_load(config_path, &config, error) &&
           query_run(&config, query, profile, gaps, error);
}
