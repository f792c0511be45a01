#include "reporter/hists/tally.h"

#include <linux/perf_event.h>
#include <string.h>

#include "common/profile/schema.h"
#include "reporter/hists/stack.h"

struct cell_latency {
    uint64_t entry;
    uint64_t member;
    uint64_t bucket;
    uint64_t samples;
};

/* The samples of one hist, on their way into the tally. */
struct incoming_samples {
    struct tally_entry as_entry;
    size_t member;
    uint128 cost;
    size_t position; /* in its stack, of the caller that it is being counted for */
    size_t chain_depth;
};

struct keyed_samples tally_samples_of(const struct tally *tally, const struct tally_entry *entry,
                                      size_t index)
{
    const struct report_context *context = tally->context;

    return (struct keyed_samples){
        .key = context->layout.fields[index].key,
        .profile = context->profile,
        .hist = entry->hist,
        .function = profile_row(context->profile, TABLE_FUNCTIONS, entry->function),
        .is_caller = entry->is_caller,
        .in_fleet = profile_count(context->profile, TABLE_RECORDINGS) > 1,
        .full_paths = context->options->full_paths,
        .origin = context->origins[index] ? context->origins[index][entry->hist->recording] : 0,
    };
}

/* On entry `*entry` is the parent, in the level above. */
static bool find_entry(struct tally *tally, size_t level_index, const struct tally_entry *like,
                       size_t *entry)
{
    const struct report_layout *layout = &tally->context->layout;
    struct tally_level *level = &tally->levels[level_index];
    size_t entry_sums = tally->group->member_count * tally->sums_per_member;
    uint64_t key[1 + MOST_FIELDS * MOST_KEY_WORDS];

    memset(key, 0, level->keys.key_words * sizeof(key[0]));
    key[0] = *entry;
    for (size_t i = 0; i < layout->field_count; i++) {
        const struct report_column *field = &layout->fields[i];

        if (field->key && field->level == level_index) {
            struct keyed_samples keyed = tally_samples_of(tally, like, i);
            field->key->words(&keyed, key + 1 + field->first_word);
        }
    }
    const void *row = row_set_upsert(&level->keys, key);
    if (!row) {
        return false;
    }
    *entry = row_set_index_of(&level->keys, row);
    if (*entry < level->entries.count) {
        return true;
    }
    if (!ARRAY_PUSH(&level->entries, *like) ||
        !ARRAY_RESERVE(&level->sums, level->sums.count + entry_sums)) {
        return false;
    }
    memset(level->sums.items + level->sums.count, 0, entry_sums * sizeof(uint128));
    level->sums.count += entry_sums;
    return true;
}

static size_t bucket_of(const struct report_column *field, const struct hist_row *hist)
{
    return field->first_bucket +
           field->measure->breakdown->bucket_of(data_source_decode(hist->data_src));
}

static bool is_breakdown(const struct report_column *field)
{
    return field->measure && field->measure->breakdown;
}

static void add_own_sums(const struct tally *tally, const struct incoming_samples *incoming,
                         uint128 *sums)
{
    const struct report_context *context = tally->context;
    const struct hist_row *hist = incoming->as_entry.hist;
    const struct function_row *function =
        profile_row(context->profile, TABLE_FUNCTIONS, hist->function);

    sums[SUM_COST] += incoming->cost;
    sums[SUM_KERNEL] += function->mode == PERF_RECORD_MISC_KERNEL ? incoming->cost : 0;
    sums[SUM_USER] += function->mode == PERF_RECORD_MISC_USER ? incoming->cost : 0;
    sums[SUM_SAMPLES] += hist->samples;
    sums[SUM_PERIOD] += hist->period;
    sums[SUM_WEIGHT] += hist->weight[0];
    sums[SUM_INSTRUCTION_LATENCY] += hist->weight[1];
    sums[SUM_RETIRE_LATENCY] += hist->weight[2];
    for (size_t i = 0; context->layout.bucket_count > 0 && i < context->layout.field_count; i++) {
        if (is_breakdown(&context->layout.fields[i])) {
            sums[SUM_COUNT + bucket_of(&context->layout.fields[i], hist)] += incoming->cost;
        }
    }
}

static bool add_latencies(struct tally *tally, size_t level, size_t entry,
                          const struct incoming_samples *incoming)
{
    const struct profile *profile = tally->context->profile;
    row_id hist = row_set_index_of(&profile->tables[TABLE_HISTS], incoming->as_entry.hist) + 1;
    size_t count;
    const struct latency_row *buckets =
        profile_rows_of(profile, TABLE_HIST_LATENCIES, hist, &count);

    for (size_t i = 0; i < count; i++) {
        struct cell_latency key = {entry, incoming->member, buckets[i].bucket, 0};
        struct cell_latency *row = row_set_upsert(&tally->levels[level].latencies, &key);

        if (!row) {
            return false;
        }
        row->samples = add_saturating(row->samples, buckets[i].samples);
    }
    return true;
}

static bool add_chain(struct tally *tally, size_t entry, const struct incoming_samples *incoming)
{
    const struct hist_row *hist = incoming->as_entry.hist;
    struct tally_chain key = {.entry = entry, .stack = hist->stack, .position = incoming->position};

    if (!hist->stack || tally->context->graph.kind == GRAPH_NONE ||
        incoming->member != tally->group->leading_member) {
        return true;
    }
    struct tally_chain *chain = row_set_upsert(&tally->chains, &key);
    if (!chain) {
        return false;
    }
    wide_add(&chain->cost, incoming->cost);
    chain->samples = add_saturating(chain->samples, hist->samples);
    return true;
}

static bool add_to_every_level(struct tally *tally, const struct incoming_samples *incoming)
{
    const struct report_layout *layout = &tally->context->layout;
    bool is_new_to_entry = false;
    size_t index = 0;

    for (size_t level = 0; level < layout->level_count; level++) {
        if (!find_entry(tally, level, &incoming->as_entry, &index)) {
            return false;
        }
        struct tally_entry *entry = &tally->levels[level].entries.items[index];
        uint128 *sums = tally_sums(tally, level, index, incoming->member);

        is_new_to_entry = entry->last_counted != incoming->as_entry.hist;
        if (is_new_to_entry) {
            entry->last_counted = incoming->as_entry.hist;
            entry->deepest_chain = max_u64(entry->deepest_chain, incoming->chain_depth);
            sums[SUM_CHILDREN] += incoming->cost;
        }
        if (incoming->as_entry.is_caller) {
            continue;
        }
        add_own_sums(tally, incoming, sums);
        if (layout->percentiles && !add_latencies(tally, level, index, incoming)) {
            return false;
        }
    }
    return !is_new_to_entry || add_chain(tally, index, incoming);
}

/* A recursive function is counted at the frame that comes first in the direction of the graph. */
static bool add_to_callers(struct tally *tally, struct incoming_samples incoming,
                           const struct stack *stack)
{
    const struct report_context *context = tally->context;
    bool callers_first = context->graph.callers_first;

    incoming.as_entry.is_caller = true;
    for (size_t step = 0; step < stack->depth; step++) {
        incoming.position = callers_first ? stack->depth - 1 - step : step;
        incoming.as_entry.function = stack->functions[incoming.position];
        incoming.chain_depth = stack->depth - step;

        bool is_own_frame =
            incoming.position == 0 && stack->functions[0] == incoming.as_entry.hist->function;
        if (!is_own_frame && !add_to_every_level(tally, &incoming)) {
            return false;
        }
    }
    return true;
}

static void add_to_totals(struct tally *tally, const struct incoming_samples *incoming)
{
    const struct report_layout *layout = &tally->context->layout;
    const struct hist_row *hist = incoming->as_entry.hist;
    struct member_totals *totals = &tally->totals[incoming->member];

    totals->cost += incoming->cost;
    totals->period += incoming->as_entry.hist->period;
    totals->samples = add_saturating(totals->samples, hist->samples);
    for (size_t i = 0; layout->bucket_count > 0 && i < layout->field_count; i++) {
        if (is_breakdown(&layout->fields[i])) {
            size_t bucket = bucket_of(&layout->fields[i], hist);
            tally->bucket_used[incoming->member * layout->bucket_count + bucket] = true;
        }
    }
}

static bool add_hist(struct tally *tally, size_t member, const struct hist_row *hist,
                     struct stack *stack)
{
    const struct report_context *context = tally->context;
    bool hidden = hist_filter_hides(&context->filter, context->profile, hist);
    struct incoming_samples incoming = {
        .as_entry = {.hist = hist, .function = hist->function},
        .member = member,
        .cost = hists_cost_of(context->options, hist),
    };

    if (!hidden || !context->options->relative) {
        add_to_totals(tally, &incoming);
    }
    if (hidden) {
        return true;
    }
    stack_read(context, context->layout.children ? hist->stack : 0, stack);
    incoming.chain_depth = stack->depth;
    return add_to_every_level(tally, &incoming) && add_to_callers(tally, incoming, stack);
}

static int compare_three_words(const void *a, const void *b)
{
    static const struct schema three_words = {.key_words = 3};

    return schema_compare_keys(&three_words, a, b);
}

static void sort_by_three_words(struct row_set *set)
{
    array_sort(set->words, set->count, set->row_words * sizeof(uint64_t), compare_three_words);
    row_set_drop_index(set);
}

/* The middle of the bucket that holds the sample of that rank, counting up and rounding up. */
static uint64_t percentile_of(const struct cell_latency *buckets, size_t count, unsigned percent)
{
    uint128 total = 0;
    uint128 seen = 0;
    size_t i = 0;

    for (size_t j = 0; j < count; j++) {
        total += buckets[j].samples;
    }
    while (i + 1 < count && (seen + buckets[i].samples) * 100 < total * percent) {
        seen += buckets[i++].samples;
    }
    uint64_t bucket = min_u64(buckets[i].bucket, LATENCY_BUCKET_COUNT - 1);
    uint64_t low = latency_bucket_low(bucket);

    return low + (latency_bucket_high(bucket) - low + 1) / 2;
}

static void find_percentiles(struct tally *tally, size_t level)
{
    struct row_set *latencies = &tally->levels[level].latencies;

    sort_by_three_words(latencies);
    for (size_t start = 0, count; start < latencies->count; start += count) {
        const struct cell_latency *run = row_set_at(latencies, start);
        uint128 *sums = tally_sums(tally, level, run->entry, run->member);

        count = 1;
        while (start + count < latencies->count && run[count].entry == run->entry &&
               run[count].member == run->member) {
            count++;
        }
        sums[SUM_P50] = percentile_of(run, count, 50);
        sums[SUM_P90] = percentile_of(run, count, 90);
        sums[SUM_P99] = percentile_of(run, count, 99);
    }
    row_set_release(latencies);
}

static bool add_members(struct tally *tally)
{
    const struct report_context *context = tally->context;
    struct stack stack;

    for (size_t member = 0; member < tally->group->member_count; member++) {
        size_t count;
        const struct hist_row *hists =
            profile_rows_of(context->profile, TABLE_HISTS, tally->group->members[member], &count);

        for (size_t i = 0; i < count; i++) {
            if (!hist_filter_discards(&context->filter, context->profile, &hists[i]) &&
                !add_hist(tally, member, &hists[i], &stack)) {
                return false;
            }
        }
    }
    return true;
}

bool tally_build(struct tally *tally, const struct report_context *context,
                 const struct event_group *group, struct error *error)
{
    const struct report_layout *layout = &context->layout;

    tally->context = context;
    tally->group = group;
    tally->sums_per_member = SUM_COUNT + layout->bucket_count;
    tally->chains = ROW_SET_OF(struct tally_chain, cost);
    tally->totals = array_new(group->member_count, sizeof(*tally->totals));
    tally->bucket_used = array_new(group->member_count * layout->bucket_count, sizeof(bool));
    for (size_t level = 0; level < layout->level_count; level++) {
        size_t words = 1 + layout->level_words[level];

        tally->levels[level].keys = row_set_empty(words, words);
        tally->levels[level].latencies = ROW_SET_OF(struct cell_latency, samples);
    }
    if (!tally->totals || !tally->bucket_used || !add_members(tally)) {
        return failure_memory(error);
    }
    for (size_t level = 0; level < layout->level_count; level++) {
        find_percentiles(tally, level);
    }
    sort_by_three_words(&tally->chains);
    return tally_sort(tally) || failure_memory(error);
}

void tally_release(struct tally *tally)
{
    for (size_t i = 0; i < LENGTH_OF(tally->levels); i++) {
        struct tally_level *level = &tally->levels[i];

        row_set_release(&level->keys);
        row_set_release(&level->latencies);
        free(level->entries.items);
        free(level->sums.items);
        free(level->order);
        free(level->first_child);
    }
    free(tally->totals);
    free(tally->bucket_used);
    row_set_release(&tally->chains);
}
