#include "common/cluster/status.h"

#include <string.h>

static bool ask_shards(struct survey *survey, const struct shard_address *only, struct error *error)
{
    const struct call status = {OPERATION_STATUS, NULL, &wire__status__descriptor, 0};

    for (size_t i = 0; i < survey->count; i++) {
        survey->members[i].is_left_out = only && survey->members[i].shard != only;
        survey->members[i].call = (struct call){.operation = OPERATION_PING};
    }
    if (!survey_ask(survey, NULL, error)) {
        return false;
    }
    for (size_t i = 0; i < survey->count; i++) {
        const struct buffer *role = &survey->members[i].reply.body;
        enum role granted = role_parse(buffer_text(role));

        if (granted == ROLE_REPORTER || granted == ROLE_ADMIN) {
            survey->members[i].call = status;
        }
    }
    return survey_ask(survey, NULL, error);
}

static bool add_reply(const struct survey_member *member, struct cluster_status *status)
{
    const Wire__Status *reply = member->reply.message;

    status->recordings += reply->recordings;
    for (size_t i = 0; i < reply->n_hosts; i++) {
        const Wire__HostStatus *host = reply->hosts[i];
        struct host_status told = {
            .name = host->name,
            .shard = member->shard->number,
            .recordings = host->recordings,
            .latest_ns = host->latest_ns,
            .problem = host->problem,
            .key_name = host->key_name,
            .version = host->version,
            .from_the_future = host->from_the_future,
        };

        if (!ARRAY_PUSH(&status->hosts, told)) {
            return false;
        }
    }
    return true;
}

static bool add_absent_hosts(const struct missing_hosts *hosts, bool are_lost,
                             struct cluster_status *status, struct error *error)
{
    for (size_t i = 0; i < hosts->list.count; i++) {
        const struct missing_host *host = &hosts->list.items[i];
        struct host_status absent = {
            .name = host->name,
            .shard = host->shard,
            .latest_ns = host->latest_ns,
            .problem = "",
            .is_missing = !are_lost,
            .has_lost = are_lost,
        };

        if (!ARRAY_PUSH(&status->hosts, absent)) {
            return failure_memory(error);
        }
    }
    return true;
}

static bool add_missing_hosts(struct survey *survey, struct cluster_status *status,
                              struct error *error)
{
    const struct selection everything = {0};

    return survey_missing_hosts(survey, &everything, &status->missing_hosts, error) &&
           add_absent_hosts(&status->missing_hosts, false, status, error) &&
           survey_add_gaps(survey, &status->missing_hosts, &status->gaps, error) &&
           losses_find(survey, &everything, &status->losses, error) &&
           add_absent_hosts(&status->losses.hosts, true, status, error) &&
           losses_add_gaps(&status->losses, &status->gaps, error);
}

static bool may_read(const struct survey *survey)
{
    for (size_t i = 0; i < survey->count; i++) {
        if (survey->members[i].reply.message) {
            return true;
        }
    }
    return false;
}

static int compare_hosts(const void *left, const void *right)
{
    const struct host_status *a = left;
    const struct host_status *b = right;
    int order = strcmp(a->name, b->name);

    if (order == 0) {
        order = compare_u64(b->latest_ns, a->latest_ns);
    }
    return order ? order : compare_u64(a->shard, b->shard);
}

/* A host has recordings on several shards once one has been added or drained. */
static void join_hosts(struct cluster_status *status)
{
    size_t kept = 0;

    ARRAY_SORT(&status->hosts, compare_hosts);
    for (size_t i = 0; i < status->hosts.count; i++) {
        const struct host_status *host = &status->hosts.items[i];

        if (kept > 0 && strcmp(status->hosts.items[kept - 1].name, host->name) == 0) {
            status->hosts.items[kept - 1].recordings += host->recordings;
            status->hosts.items[kept - 1].from_the_future += host->from_the_future;
            status->hosts.items[kept - 1].is_missing |= host->is_missing;
            status->hosts.items[kept - 1].has_lost |= host->has_lost;
        } else {
            status->hosts.items[kept++] = *host;
        }
    }
    status->hosts.count = kept;
}

bool cluster_status_gather(struct survey *survey, const struct shard_address *only,
                           struct cluster_status *status, struct error *error)
{
    status->survey = survey;
    if (!ask_shards(survey, only, error)) {
        return false;
    }
    status->has_details = may_read(survey);
    if (status->has_details && !add_missing_hosts(survey, status, error)) {
        return false;
    }
    for (size_t i = 0; i < survey->count; i++) {
        const struct survey_member *member = &survey->members[i];

        if (member->reply.message && !add_reply(member, status)) {
            return failure_memory(error);
        }
        if (!status->has_details && member->down &&
            !gaps_add(&status->gaps, error, "%s", member->error.message)) {
            return false;
        }
    }
    join_hosts(status);
    return true;
}

void cluster_status_release(struct cluster_status *status)
{
    free(status->hosts.items);
    missing_hosts_release(&status->missing_hosts);
    losses_release(&status->losses);
    gaps_release(&status->gaps);
}
