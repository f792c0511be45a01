#include "reporter/hists/tally.h"

#include <linux/perf_event.h>
#include <string.h>

#include "common/util/row_set_sort.h"

struct cell_latency {
    uint64_t entry;
    uint64_t member;
    uint64_t bucket;
    uint64_t samples;
};

/* The samples of one hist, on their way into the tally. */
struct incoming_samples {
    struct numbered_hist hist;
    size_t member;
    uint128 cost;
};

static void use_sum(struct tally *tally, enum measure_sum sum)
{
    if (tally->slot_of_sum[sum] == SUM_UNUSED) {
        tally->slot_of_sum[sum] = (uint8_t)tally->sums_per_member++;
    }
}

static void use_sums_of(struct tally *tally, const struct report_column *field)
{
    if (field->measure) {
        use_sum(tally, field->measure->sum);
    }
    if (field->measure ? field->measure->style == MEASURE_MEAN
                       : field->key->dimensions & DIMENSION_WEIGHT) {
        use_sum(tally, SUM_SAMPLES);
    }
}

static void choose_sums(struct tally *tally)
{
    const struct report_layout *layout = &tally->context->layout;

    memset(tally->slot_of_sum, SUM_UNUSED, sizeof(tally->slot_of_sum));
    use_sum(tally, SUM_COST);
    if (!layout->children) {
        tally->slot_of_sum[SUM_CHILDREN] = tally->slot_of_sum[SUM_COST];
    }
    use_sum(tally, SUM_CHILDREN);
    for (size_t i = 0; i < layout->field_count; i++) {
        if (!layout->fields[i].for_programs || tally->context->format & FOR_PROGRAMS) {
            use_sums_of(tally, &layout->fields[i]);
        }
    }
    for (size_t i = 0; i < layout->order_count; i++) {
        use_sums_of(tally, &layout->fields[layout->order[i]]);
    }
    tally->slot_of_sum[SUM_COUNT] = (uint8_t)tally->sums_per_member;
    tally->sums_per_member += layout->bucket_count;
}

/* Gives the entries that are new their sums. */
static bool grow_sums(struct tally *tally)
{
    size_t entry_sums = tally->group->member_count * tally->sums_per_member;

    for (size_t index = 0; index < tally->context->layout.level_count; index++) {
        struct tally_level *level = &tally->levels[index];
        size_t wanted = tally->entries.levels[index].entries.count * entry_sums;

        if (!ARRAY_RESERVE(&level->sums, wanted)) {
            return false;
        }
        while (level->sums.count < wanted) {
            level->sums.items[level->sums.count++] = 0;
        }
    }
    return true;
}

static void add_to_sum(const struct tally *tally, uint128 *slots, enum measure_sum sum,
                       uint128 more)
{
    if (tally->slot_of_sum[sum] != SUM_UNUSED) {
        slots[tally->slot_of_sum[sum]] += more;
    }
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
                         uint128 *slots)
{
    const struct report_context *context = tally->context;
    const struct hist_row *hist = incoming->hist.row;
    const struct function_row *function =
        profile_row(context->profile, TABLE_FUNCTIONS, hist->function);

    add_to_sum(tally, slots, SUM_COST, incoming->cost);
    if (function->mode == PERF_RECORD_MISC_KERNEL || function->mode == PERF_RECORD_MISC_USER) {
        add_to_sum(tally, slots, function->mode == PERF_RECORD_MISC_KERNEL ? SUM_KERNEL : SUM_USER,
                   incoming->cost);
    }
    add_to_sum(tally, slots, SUM_SAMPLES, hist->samples);
    add_to_sum(tally, slots, SUM_PERIOD, hist->period);
    add_to_sum(tally, slots, SUM_WEIGHT, hist->weight[0]);
    add_to_sum(tally, slots, SUM_INSTRUCTION_LATENCY, hist->weight[1]);
    add_to_sum(tally, slots, SUM_RETIRE_LATENCY, hist->weight[2]);
    for (size_t i = 0; context->layout.bucket_count > 0 && i < context->layout.field_count; i++) {
        if (is_breakdown(&context->layout.fields[i])) {
            size_t bucket = bucket_of(&context->layout.fields[i], hist);

            slots[tally->slot_of_sum[SUM_COUNT] + bucket] += incoming->cost;
        }
    }
}

static bool add_latencies(struct tally *tally, size_t level, size_t entry,
                          const struct incoming_samples *incoming)
{
    size_t count;
    const struct latency_row *buckets =
        profile_rows_of(tally->context->profile, TABLE_HIST_LATENCIES, incoming->hist.id, &count);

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

static bool add_own_samples(struct tally *tally, const struct incoming_samples *incoming,
                            uint32_t entry)
{
    const struct report_layout *layout = &tally->context->layout;

    for (size_t level = layout->level_count; level-- > 0;) {
        add_own_sums(tally, incoming, tally_slots(tally, level, entry, incoming->member));
        if (layout->percentiles && !add_latencies(tally, level, entry, incoming)) {
            return false;
        }
        entry = entries_parent_of(&tally->entries, level, entry);
    }
    return true;
}

static void add_to_children(struct tally *tally, const struct incoming_samples *incoming,
                            uint32_t index, size_t chain_depth)
{
    for (size_t level = tally->context->layout.level_count; level-- > 0;) {
        struct entry *entry = &tally->entries.levels[level].entries.items[index];

        if (entry->last_counted == incoming->hist.id) {
            return;
        }
        entry->last_counted = (uint32_t)incoming->hist.id;
        entry->deepest_chain = (uint16_t)max_u64(entry->deepest_chain, chain_depth);
        add_to_sum(tally, tally_slots(tally, level, index, incoming->member), SUM_CHILDREN,
                   incoming->cost);
        index = level > 0 ? entries_parent_of(&tally->entries, level, index) : 0;
    }
}

/* A recursive function is counted at the frame that comes first in the direction of the graph. */
static bool add_to_callers(struct tally *tally, const struct incoming_samples *incoming,
                           const struct stack *stack, uint32_t caller_group)
{
    bool callers_first = tally->context->graph.callers_first;
    bool has_own_frame = stack->depth > 0 && stack->functions[0] == incoming->hist.row->function;
    size_t count = stack->depth - has_own_frame;
    uint32_t functions[DEEPEST_STACK];
    uint32_t found[DEEPEST_STACK];

    for (size_t i = 0; i < count; i++) {
        functions[i] =
            (uint32_t)stack->functions[callers_first ? stack->depth - 1 - i : i + has_own_frame];
    }
    if (count > 0 && !(entries_find_callers(&tally->entries, incoming->hist, caller_group,
                                            functions, count, found) &&
                       grow_sums(tally))) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        add_to_children(tally, incoming, found[i], (callers_first ? stack->depth : count) - i);
    }
    return true;
}

static bool add_stack(struct tally *tally, const struct incoming_samples *incoming,
                      uint32_t own_entry)
{
    const struct report_context *context = tally->context;
    bool has_children = context->layout.children;
    bool has_chains = incoming->hist.row->stack && context->graph.kind != GRAPH_NONE &&
                      context->format != FORMAT_CSV &&
                      incoming->member == tally->group->leading_member;
    uint32_t caller_group = 0;
    struct stack stack;

    if (!has_children && !has_chains) {
        return true;
    }
    stack_read(context, incoming->hist.row->stack, &stack);
    if (has_children) {
        add_to_children(tally, incoming, own_entry, stack.depth);
    }
    if (has_children && stack.depth > 0 &&
        !(entries_find_caller_group(&tally->entries, incoming->hist, &caller_group) &&
          add_to_callers(tally, incoming, &stack, caller_group))) {
        return false;
    }
    return !has_chains ||
           chains_add(&tally->chains, incoming->hist, &stack, own_entry, caller_group);
}

static void add_to_totals(struct tally *tally, const struct incoming_samples *incoming)
{
    const struct report_layout *layout = &tally->context->layout;
    const struct hist_row *hist = incoming->hist.row;
    struct member_totals *totals = &tally->totals[incoming->member];

    totals->cost += incoming->cost;
    totals->period += hist->period;
    totals->samples = add_saturating(totals->samples, hist->samples);
    for (size_t i = 0; layout->bucket_count > 0 && i < layout->field_count; i++) {
        if (is_breakdown(&layout->fields[i])) {
            size_t bucket = bucket_of(&layout->fields[i], hist);
            tally->bucket_used[incoming->member * layout->bucket_count + bucket] = true;
        }
    }
}

static bool add_hist(struct tally *tally, size_t member, struct numbered_hist hist)
{
    const struct report_context *context = tally->context;
    bool hidden = hist_filter_hides(&context->filter, context->profile, hist.row);
    const struct incoming_samples incoming = {hist, member,
                                              hists_cost_of(context->options, hist.row)};
    uint32_t entry;

    if (!hidden || !context->options->relative) {
        add_to_totals(tally, &incoming);
    }
    return hidden ||
           (entries_find_own(&tally->entries, hist, &entry) && grow_sums(tally) &&
            add_own_samples(tally, &incoming, entry) && add_stack(tally, &incoming, entry));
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

static bool find_percentiles(struct tally *tally, size_t level)
{
    struct row_set *latencies = &tally->levels[level].latencies;

    if (!row_set_sort(latencies, 0, latencies->count, NULL)) {
        return false;
    }
    for (size_t start = 0, count; start < latencies->count; start += count) {
        const struct cell_latency *run = row_set_at(latencies, start);
        uint128 *slots = tally_slots(tally, level, run->entry, run->member);

        count = 1;
        while (start + count < latencies->count && run[count].entry == run->entry &&
               run[count].member == run->member) {
            count++;
        }
        add_to_sum(tally, slots, SUM_P50, percentile_of(run, count, 50));
        add_to_sum(tally, slots, SUM_P90, percentile_of(run, count, 90));
        add_to_sum(tally, slots, SUM_P99, percentile_of(run, count, 99));
    }
    row_set_release(latencies);
    return true;
}

static bool add_members(struct tally *tally)
{
    const struct report_context *context = tally->context;
    struct hist_row room = {0};

    for (size_t member = 0; member < tally->group->member_count; member++) {
        size_t count;
        row_id first = profile_first_row_of(context->profile, TABLE_HISTS,
                                            tally->group->members[member], &count);

        for (row_id id = first; id < first + count; id++) {
            const struct numbered_hist hist = {narrow_hists_read(context->profile, id, &room), id};

            if (!hist_filter_discards(&context->filter, context->profile, hist.row) &&
                !add_hist(tally, member, hist)) {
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
    choose_sums(tally);
    entries_init(&tally->entries, context);
    tally->totals = array_new(group->member_count, sizeof(*tally->totals));
    tally->bucket_used = array_new(group->member_count * layout->bucket_count, sizeof(bool));
    for (size_t level = 0; level < layout->level_count; level++) {
        tally->levels[level].latencies = ROW_SET_OF(struct cell_latency, samples);
    }
    bool is_built = tally->totals && tally->bucket_used && add_members(tally) &&
                    chains_finish(&tally->chains, &tally->entries);
    for (size_t level = 0; is_built && level < layout->level_count; level++) {
        row_set_drop_index(&tally->entries.levels[level].keys);
        is_built = find_percentiles(tally, level);
    }
    is_built = is_built && tally_sort(tally);
    entries_drop_keys(&tally->entries);
    return is_built || failure_memory(error);
}

void tally_release(struct tally *tally)
{
    for (size_t i = 0; i < LENGTH_OF(tally->levels); i++) {
        struct tally_level *level = &tally->levels[i];

        row_set_release(&level->latencies);
        free(level->sums.items);
        free(level->order);
        free(level->first_child);
    }
    entries_release(&tally->entries);
    free(tally->totals);
    free(tally->bucket_used);
    chains_release(&tally->chains);
}
