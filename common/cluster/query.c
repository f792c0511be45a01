#include "common/cluster/query.h"

#include "common/cluster/losses.h"
#include "common/cluster/survey.h"
#include "common/profile/codec.h"
#include "common/profile/sum.h"

enum {
    /* A round ends early when a shard goes down, or a recording is replaced, between its steps. */
    EXACT_ROUNDS = 3
};

/* What one shard is asked to merge. */
struct assignment {
    ARRAY_OF(uint64_t) serials;
    Wire__Merge request;
};

/* One try at both steps. Starts zeroed. */
struct round {
    struct assignment assignments[SHARD_LIMIT];
    struct profile_needs needs;
    struct gaps gaps;
};

static void round_release(struct round *round)
{
    for (size_t i = 0; i < SHARD_LIMIT; i++) {
        free(round->assignments[i].serials.items);
    }
    gaps_release(&round->gaps);
}

/* A config that lacks a new shard would give totals that look whole and are not. */
static bool note_unknown_shards(const struct survey *survey, struct gaps *gaps, struct error *error)
{
    const struct cluster_config *config = client_config(survey->client);

    for (size_t i = 0; i < survey->count; i++) {
        const Wire__Listing *listing = survey->members[i].reply.message;
        bool is_newer = listing && listing->generation > config->generation;

        for (size_t j = 0; is_newer && j < listing->n_shards; j++) {
            if (!config_shard(config, listing->shards[j]) &&
                !gaps_add(gaps, error, "shard %u was not asked: %s is out of date and lacks it",
                          listing->shards[j], config->path)) {
                return false;
            }
        }
    }
    return true;
}

static bool note_conflict(const struct survey *survey, const struct stored_copy *owner,
                          const struct stored_copy *copy, struct gaps *gaps, struct error *error)
{
    if (owner->replaces || fingerprint_compare(owner->digest, copy->digest) == 0) {
        return true;
    }
    return gaps_add(gaps, error,
                    "recording %s is on shard %u, and with other content on shard %u, which is "
                    "left out; send the right one with --replace",
                    fingerprint_format(owner->id).text, survey->members[owner->shard].shard->number,
                    survey->members[copy->shard].shard->number);
}

static bool assign_owners(struct survey *survey, const struct query *query, struct round *round,
                          struct error *error)
{
    AUTO_ARRAY stored_copy_list copies = {0};
    const struct stored_copy *owner = NULL;
    AUTO_LOSSES struct losses losses = {0};
    size_t recordings = 0;

    if (!survey_list(survey, query->selection, &copies, error) ||
        !note_unknown_shards(survey, &round->gaps, error) ||
        !losses_find(survey, query->selection, &losses, error) ||
        !losses_add_gaps(&losses, &round->gaps, error)) {
        return false;
    }
    for (size_t i = 0; i < copies.count; i++) {
        const struct stored_copy *copy = &copies.items[i];

        if (query->left_out && row_set_find(query->left_out, &copy->id)) {
            continue;
        }
        if (owner && fingerprint_compare(owner->id, copy->id) == 0) {
            if (!note_conflict(survey, owner, copy, &round->gaps, error)) {
                return false;
            }
            continue;
        }
        owner = copy;
        recordings++;
        if (!ARRAY_PUSH(&round->assignments[owner->shard].serials, owner->serial)) {
            return failure_memory(error);
        }
    }
    round->needs = query->needs;
    round->needs.tables |= recordings == 1 ? query->tables_if_single : 0;
    return true;
}

/* `settled` is whether every shard that owns something has merged it. */
static bool ask_for_merges(struct survey *survey, struct round *round, bool exact, bool *settled,
                           struct error *error)
{
    for (size_t i = 0; i < survey->count; i++) {
        struct assignment *assignment = &round->assignments[i];

        wire__merge__init(&assignment->request);
        assignment->request.serials = assignment->serials.items;
        assignment->request.n_serials = assignment->serials.count;
        assignment->request.tables = round->needs.tables;
        assignment->request.dimensions = round->needs.dimensions;
        assignment->request.exact = exact;
        if (assignment->serials.count > 0) {
            survey->members[i].call = (struct call){OPERATION_MERGE, &assignment->request.base,
                                                    &wire__merged__descriptor, 0};
        }
    }
    if (!survey_ask(survey, NULL, error)) {
        return false;
    }
    *settled = true;
    for (size_t i = 0; i < survey->count; i++) {
        const struct survey_member *member = &survey->members[i];

        if (round->assignments[i].serials.count > 0 && !member->reply.message) {
            *settled = false;
            if (!exact && !member->down) {
                *error = member->error;
                return false;
            }
        }
    }
    return true;
}

static bool add_answer(struct survey_member *member, struct round *round, struct profile_sum *total,
                       struct error *error)
{
    const Wire__Merged *merged = member->reply.message;
    AUTO_PROFILE struct profile *part = NULL;

    for (size_t i = 0; i < merged->n_problems; i++) {
        if (!gaps_add(&round->gaps, error, "shard %u: %s", member->shard->number,
                      merged->problems[i])) {
            return false;
        }
    }
    if (!profile_decode(merged->profile.data, merged->profile.len, round->needs,
                        PROFILE_MEMORY_LIMIT_BYTES, &part, error)) {
        return failure_within(error, "the answer of shard %u", member->shard->number);
    }
    reply_release(&member->reply);
    return profile_sum_add(total, &part, error);
}

static bool merge_answers(struct survey *survey, struct round *round, struct profile **profile,
                          struct error *error)
{
    AUTO_PROFILE_SUM struct profile_sum total = {.needs = round->needs,
                                                 .memory_limit_bytes = PROFILE_MEMORY_LIMIT_BYTES};

    for (size_t i = 0; i < survey->count; i++) {
        if (survey->members[i].reply.message &&
            !add_answer(&survey->members[i], round, &total, error)) {
            return false;
        }
    }
    return profile_sum_take(&total, profile, error);
}

static bool hand_over_gaps(struct survey *survey, const struct query *query, struct round *round,
                           struct gaps *gaps, struct error *error)
{
    CLEANUP(missing_hosts_release) struct missing_hosts hosts = {0};

    gaps_sort(&round->gaps);
    for (size_t i = 0; i < round->gaps.lines.count; i++) {
        if (!gaps_add(gaps, error, "%s", round->gaps.lines.items[i])) {
            return false;
        }
    }
    return survey_missing_hosts(survey, query->selection, &hosts, error) &&
           survey_add_gaps(survey, &hosts, gaps, error);
}

bool query_run(const struct cluster_config *config, const struct query *query,
               struct profile **profile, struct gaps *gaps, struct error *error)
{
    AUTO_CLIENT struct client *client = NULL;
    AUTO_SURVEY struct survey survey = {0};

    if (!client_open(config, query->timeout_ns, NO_STOP_DESCRIPTOR, &client, error) ||
        !survey_begin(&survey, client, error)) {
        return false;
    }
    for (size_t number = 0;; number++) {
        CLEANUP(round_release) struct round round = {0};
        AUTO_PROFILE struct profile *merged = NULL;
        bool exact = number < EXACT_ROUNDS;
        bool settled;

        if (!assign_owners(&survey, query, &round, error) ||
            !ask_for_merges(&survey, &round, exact, &settled, error) ||
            !survey_require_any(&survey, error)) {
            return false;
        }
        if (!settled && exact) {
            continue;
        }
        if (!merge_answers(&survey, &round, &merged, error) ||
            !hand_over_gaps(&survey, query, &round, gaps, error)) {
            return false;
        }
        *profile = TAKE(merged);
        return true;
    }
}
