#include "common/cluster/survey.h"

#include <string.h>

#include "common/util/parallel.h"

enum {
    HOSTS_NAMED_PER_GAP = 500
};

bool survey_begin(struct survey *survey, struct client *client, struct error *error)
{
    const struct cluster_config *config = client_config(client);

    survey->client = client;
    survey->members = array_new(config->shards.count, sizeof(*survey->members));
    if (!survey->members) {
        return failure_memory(error);
    }
    survey->count = config->shards.count;
    for (size_t i = 0; i < survey->count; i++) {
        survey->members[i].shard = &config->shards.items[i];
    }
    return true;
}

void survey_release(struct survey *survey)
{
    for (size_t i = 0; i < survey->count; i++) {
        reply_release(&survey->members[i].reply);
    }
    free(survey->members);
    *survey = (struct survey){0};
}

static bool ask_member(void *context, size_t worker, size_t index, struct error *error)
{
    const struct survey *survey = context;
    struct survey_member *member = &survey->members[index];
    struct call call = member->call;

    (void)worker;
    member->call = (struct call){0};
    reply_release(&member->reply);
    if (member->down || member->is_left_out || !call.operation) {
        return true;
    }
    member->outcome =
        client_ask(survey->client, member->shard, &call, &member->reply, &member->error);
    member->down = member->outcome == OUTCOME_PASSING || member->outcome == OUTCOME_DENIED;
    if (member->down || member->outcome == OUTCOME_DONE || member->outcome == OUTCOME_STALE) {
        return true;
    }
    *error = member->error;
    return false;
}

bool survey_ask(struct survey *survey, const struct call *call, struct error *error)
{
    for (size_t i = 0; call && i < survey->count; i++) {
        survey->members[i].call = *call;
    }
    return parallel_run(survey->count, survey->count, ask_member, survey, error);
}

size_t survey_down_count(const struct survey *survey)
{
    size_t down = 0;

    for (size_t i = 0; i < survey->count; i++) {
        down += survey->members[i].down ? 1 : 0;
    }
    return down;
}

bool survey_require_any(const struct survey *survey, struct error *error)
{
    if (survey_down_count(survey) < survey->count) {
        return true;
    }
    *error = survey->members[0].error;
    if (survey->count > 1) {
        error_prefix(error, "none of the %zu shards gave an answer", survey->count);
    }
    return false;
}

bool survey_list(struct survey *survey, const struct selection *selection, stored_copy_list *copies,
                 struct error *error)
{
    Wire__Selection request = wire_from_selection(selection);
    struct call call = {OPERATION_LIST, &request.base, &wire__listing__descriptor, 0};

    copies->count = 0;
    if (!survey_ask(survey, &call, error)) {
        return false;
    }
    for (size_t i = 0; i < survey->count; i++) {
        const Wire__Listing *listing = survey->members[i].reply.message;

        if (!listing && !survey->members[i].down) {
            *error = survey->members[i].error;
            return false;
        }
        if (listing && !stored_copies_unpack(listing, (uint32_t)i, copies, error)) {
            return false;
        }
    }
    stored_copies_sort(copies);
    return true;
}

static int compare_hosts(const struct missing_host *a, const struct missing_host *b)
{
    return a->shard != b->shard ? compare_u64(a->shard, b->shard) : strcmp(a->name, b->name);
}

static int compare_hosts_latest_first(const void *left, const void *right)
{
    const struct missing_host *a = left;
    const struct missing_host *b = right;
    int order = compare_hosts(a, b);

    return order ? order : compare_u64(b->latest_ns, a->latest_ns);
}

static bool add_locations(const Wire__HostLocations *found, struct missing_hosts *hosts,
                          struct error *error)
{
    for (size_t i = 0; i < found->n_locations; i++) {
        const Wire__HostLocation *location = found->locations[i];
        struct missing_host host = {arena_strdup(&hosts->names, location->host), location->shard,
                                    location->filed_ns};

        if (!host.name || !ARRAY_PUSH(&hosts->list, host)) {
            return failure_memory(error);
        }
    }
    return true;
}

static void drop_repeats(struct missing_hosts *hosts)
{
    struct missing_host *items = hosts->list.items;
    size_t kept = 0;

    ARRAY_SORT(&hosts->list, compare_hosts_latest_first);
    for (size_t i = 0; i < hosts->list.count; i++) {
        if (kept == 0 || compare_hosts(&items[kept - 1], &items[i]) != 0) {
            items[kept++] = items[i];
        }
    }
    hosts->list.count = kept;
}

bool missing_hosts_add_replies(struct missing_hosts *hosts, const struct survey *survey,
                               struct error *error)
{
    for (size_t i = 0; i < survey->count; i++) {
        const Wire__HostLocations *found = survey->members[i].reply.message;

        if (found && !add_locations(found, hosts, error)) {
            return false;
        }
    }
    drop_repeats(hosts);
    return true;
}

bool survey_missing_hosts(struct survey *survey, const struct selection *selection,
                          struct missing_hosts *hosts, struct error *error)
{
    AUTO_SURVEY struct survey locations = {0}; /* its own, so that the caller's replies stay */
    uint32_t numbers[SHARD_LIMIT];
    Wire__Selection wanted = wire_from_selection(selection);
    Wire__LocationQuery request = WIRE__LOCATION_QUERY__INIT;

    if (survey_down_count(survey) == 0) {
        return true;
    }
    if (!survey_begin(&locations, survey->client, error)) {
        return false;
    }
    request.selection = &wanted;
    request.shards = numbers;
    for (size_t i = 0; i < survey->count; i++) {
        locations.members[i].down = survey->members[i].down;
        if (survey->members[i].down) {
            numbers[request.n_shards++] = survey->members[i].shard->number;
        }
    }
    struct call call = {OPERATION_LIST_LOCATIONS, &request.base, &wire__host_locations__descriptor,
                        0};
    return survey_ask(&locations, &call, error) &&
           missing_hosts_add_replies(hosts, &locations, error);
}

void missing_hosts_release(struct missing_hosts *hosts)
{
    free(hosts->list.items);
    arena_release(&hosts->names);
    *hosts = (struct missing_hosts){0};
}

void missing_hosts_name(const struct missing_hosts *hosts, uint32_t shard, struct buffer *out)
{
    size_t count = 0;

    for (size_t i = 0; i < hosts->list.count; i++) {
        const struct missing_host *host = &hosts->list.items[i];

        if (host->shard == shard && count++ < HOSTS_NAMED_PER_GAP) {
            buffer_printf(out, "%s%s", count == 1 ? "missing hosts: " : ", ", host->name);
        }
    }
    if (count == 0) {
        buffer_append_text(out, "the other shards know of no selected host on it");
    } else if (count > HOSTS_NAMED_PER_GAP) {
        buffer_printf(out, " and %zu more, which 'hitmap cluster status' lists",
                      count - HOSTS_NAMED_PER_GAP);
    }
}

bool survey_add_gaps(const struct survey *survey, const struct missing_hosts *hosts,
                     struct gaps *gaps, struct error *error)
{
    for (size_t i = 0; i < survey->count; i++) {
        const struct survey_member *member = &survey->members[i];
        CLEANUP(buffer_release) struct buffer names = {0};

        if (!member->down) {
            continue;
        }
        missing_hosts_name(hosts, member->shard->number, &names);
        if (!buffer_check(&names, error) ||
            !gaps_add(gaps, error, "%s; %s", member->error.message, buffer_text(&names))) {
            return false;
        }
    }
    return true;
}
