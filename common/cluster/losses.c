#include "common/cluster/losses.h"

/* NULL if the shard did not answer, or is too old to keep one. */
static Wire__History *history_of(const struct survey_member *member)
{
    const ProtobufCMessage *message = member->reply.message;

    if (!message) {
        return NULL;
    }
    return message->descriptor == &wire__listing__descriptor
               ? ((const Wire__Listing *)message)->history
               : ((const Wire__Status *)message)->history;
}

static bool says_refilling(const struct survey_member *member)
{
    const ProtobufCMessage *message = member->reply.message;

    return message && (message->descriptor == &wire__listing__descriptor
                           ? ((const Wire__Listing *)message)->refilling
                           : ((const Wire__Status *)message)->refilling);
}

bool losses_find(const struct survey *survey, const struct selection *selection,
                 struct losses *losses, struct error *error)
{
    Wire__Selection wanted = wire_from_selection(selection);
    Wire__LossQuery request = WIRE__LOSS_QUERY__INIT;
    const struct call call = {OPERATION_FIND_LOST, &request.base, &wire__host_locations__descriptor,
                              0};
    uint32_t numbers[SHARD_LIMIT];
    Wire__History *histories[SHARD_LIMIT];

    if (!survey_begin(&losses->witnesses, survey->client, error)) {
        return false;
    }
    request.selection = &wanted;
    request.shards = numbers;
    request.histories = histories;
    for (size_t i = 0; i < survey->count; i++) {
        Wire__History *history = history_of(&survey->members[i]);

        losses->witnesses.members[i].is_left_out = !history;
        losses->is_refilling[i] = says_refilling(&survey->members[i]);
        if (history) {
            numbers[request.n_shards++] = survey->members[i].shard->number;
            histories[request.n_histories++] = history;
        }
    }
    return request.n_shards == 0 ||
           (survey_ask(&losses->witnesses, &call, error) &&
            missing_hosts_add_replies(&losses->hosts, &losses->witnesses, error));
}

void losses_release(struct losses *losses)
{
    missing_hosts_release(&losses->hosts);
    survey_release(&losses->witnesses);
}

bool losses_include(const struct losses *losses, uint32_t shard)
{
    for (size_t i = 0; i < losses->hosts.list.count; i++) {
        if (losses->hosts.list.items[i].shard == shard) {
            return true;
        }
    }
    return false;
}

/* A shard gives the receipts of one run one after another. */
static bool add_run(run_list *runs, const Wire__HostLocation *location)
{
    if (runs->count == 0 || runs->items[runs->count - 1].id != location->run) {
        return ARRAY_PUSH(runs, (struct run){location->run, location->serial});
    }
    struct run *last = &runs->items[runs->count - 1];
    last->last_serial = max_u64(last->last_serial, location->serial);
    return true;
}

bool losses_list_runs(const struct losses *losses, uint32_t shard, run_list *runs,
                      struct error *error)
{
    for (size_t i = 0; i < losses->witnesses.count; i++) {
        const Wire__HostLocations *found = losses->witnesses.members[i].reply.message;

        for (size_t j = 0; found && j < found->n_locations; j++) {
            if (found->locations[j]->shard == shard && !add_run(runs, found->locations[j])) {
                return failure_memory(error);
            }
        }
    }
    return true;
}

static bool add_gap(const struct losses *losses, uint32_t shard, bool is_refilling,
                    struct gaps *gaps, struct error *error)
{
    CLEANUP(buffer_release) struct buffer names = {0};
    bool has_lost = losses_include(losses, shard);

    if (has_lost) {
        buffer_append_text(&names, "; ");
        missing_hosts_name(&losses->hosts, shard, &names);
    }
    if (!buffer_check(&names, error)) {
        return false;
    }
    if (is_refilling) {
        return gaps_add(gaps, error,
                        "shard %u may lack recordings until it has refilled from its archive%s",
                        shard, buffer_text(&names));
    }
    return !has_lost ||
           gaps_add(gaps, error,
                    "shard %u has lost recordings, since its store was emptied or rolled back: "
                    "restore a backup, or run 'hitmap cluster accept-loss %u'%s",
                    shard, shard, buffer_text(&names));
}

bool losses_add_gaps(const struct losses *losses, struct gaps *gaps, struct error *error)
{
    for (size_t i = 0; i < losses->witnesses.count; i++) {
        const struct survey_member *member = &losses->witnesses.members[i];

        if (member->down &&
            !gaps_add(gaps, error, "%s; so what other shards have lost is not known",
                      member->error.message)) {
            return false;
        }
        if (!add_gap(losses, member->shard->number, losses->is_refilling[i], gaps, error)) {
            return false;
        }
    }
    return true;
}

bool losses_settle(struct client *client, const struct shard_address *shard, const run_list *runs,
                   struct error *error)
{
    CLEANUP(arena_release) struct arena arena = {0};
    AUTO_REPLY struct reply reply = {0};
    Wire__History *history;

    if (!history_pack(runs, &arena, &history, error)) {
        return false;
    }
    const struct call call = {OPERATION_EXTEND_HISTORY, &history->base, NULL, 0};
    return client_ask(client, shard, &call, &reply, error) == OUTCOME_DONE;
}
