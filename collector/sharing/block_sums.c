#include "collector/sharing/block_sums.h"

#include <assert.h>
#include <string.h>

#include "collector/sharing/line_naming.h"
#include "common/util/row_set_sort.h"

enum {
    CPU_WORD_LIMIT = 64,
    PREFETCH_DISTANCE = 16
};

void block_sums_init(struct block_sums *sums, struct worker *worker,
                     const struct gathered *gathered)
{
    sums->worker = worker;
    sums->gathered = gathered;
    sums->by_thread = ROW_SET_OF(struct site_thread_sum, cpus);
    sums->contention = ROW_SET_OF(struct contention_sum, samples);
    sums->counted_services = row_set_empty(2, 2);
}

void block_sums_release(struct block_sums *sums)
{
    row_set_release(&sums->by_thread);
    row_set_release(&sums->contention);
    row_set_release(&sums->counted_services);
    free(TAKE(sums->sites.items));
    free(TAKE(sums->order.items));
    sums->sites.capacity = 0;
    sums->order.capacity = 0;
}

static uint64_t line_bytes(const struct block_sums *sums)
{
    return sums->worker->collection->info->line_bytes;
}

static uint64_t half_of(const struct block_sums *sums, const struct kept_sample *sample)
{
    return (sample->address & line_bytes(sums)) != 0;
}

static bool is_earlier(const struct kept_sample *a, const struct kept_sample *b)
{
    return !b || a->time_ns < b->time_ns || (a->time_ns == b->time_ns && a->chunk < b->chunk);
}

static int memory_node(const struct block_sums *sums, uint64_t physical_address)
{
    const struct recording *recording = sums->worker->collection->recording;

    return physical_address ? recording_node_of_memory(recording, physical_address) : -1;
}

static void note_physical(struct extent *extent, uint64_t address, int node)
{
    extent->physical_changes += address != extent->last_physical;
    extent->last_physical = address;
    extent->memory_nodes |= node < 64 ? UINT64_C(1) << node : 0;
}

/* perf's PA cnt is how often the physical address changes, so it needs the order of time. */
static bool count_physical_changes(struct block_sums *sums,
                                   const struct kept_sample *const *samples, size_t count)
{
    if (!ARRAY_RESERVE(&sums->order, 2 * count)) {
        return false;
    }
    struct indexed_key *order = sums->order.items;
    for (size_t i = 0; i < count; i++) {
        order[i] = (struct indexed_key){samples[i]->chunk, i};
    }
    key_sort(order, order + count, count);
    for (size_t i = 0; i < count; i++) {
        order[i].key = samples[order[i].index]->time_ns;
    }
    key_sort(order, order + count, count);

    uint64_t known_page = 0;
    int node = -1;
    for (size_t i = 0; i < count; i++) {
        const struct kept_sample *sample = samples[order[i].index];

        if (sample->physical_address >> 12 != known_page || known_page == 0) {
            known_page = sample->physical_address >> 12;
            node = memory_node(sums, sample->physical_address);
        }
        if (node >= 0) {
            note_physical(&sums->extents[half_of(sums, sample)], sample->physical_address, node);
            note_physical(&sums->extents[WHOLE_BLOCK], sample->physical_address, node);
        }
    }
    return true;
}

static bool add_contention(struct block_sums *sums, const struct kept_sample *sample,
                           uint32_t weight)
{
    struct contention_sum key = {
        .half = half_of(sums, sample),
        .sampler = sums->gathered->contexts[sample->context].sampler,
        .bucket = latency_bucket_of(weight),
        .space = gathered_actor_of(sums->gathered, sample)->space,
        .cgroup = gathered_actor_of(sums->gathered, sample)->cgroup,
        .atomic = block_sums_are_inferred(sums) && sample->inferred.atomic,
    };
    struct contention_sum *contention = row_set_upsert(&sums->contention, &key);

    if (contention) {
        contention->samples++;
        wide_add(&contention->cost, (uint128)sample->period * max_u64(weight, 1));
    }
    return contention != NULL;
}

static struct site_thread_sum *
add_to_site_thread(struct block_sums *sums, const struct kept_sample *sample, bool by_physical)
{
    const struct sample_context *context = &sums->gathered->contexts[sample->context];
    uint64_t block_mask = 2 * line_bytes(sums) - 1;
    bool has_cpu = context->cpu != SAMPLE_NO_CPU;
    const uint64_t key[] = {
        sample->address & block_mask,
        sample->ip,
        context->actor,
        (uint32_t)(context->cpu_node + 1),
        has_cpu ? context->cpu & ~63U : 0,
        by_physical ? sample->physical_address & ~block_mask : 0,
    };
    struct site_thread_sum *sum = row_set_upsert(&sums->by_thread, key);

    if (sum) {
        sum->first_ns = sum->samples ? min_u64(sum->first_ns, sample->time_ns) : sample->time_ns;
        sum->last_ns = max_u64(sum->last_ns, sample->time_ns);
        sum->cpus |= has_cpu ? UINT64_C(1) << context->cpu % 64 : 0;
        sum->samples++;
    }
    return sum;
}

static bool add_measured(struct block_sums *sums, const struct kept_sample *sample,
                         bool by_physical)
{
    const struct c2c_counts *counts =
        &source_class_of(&sums->classes, sample->data_src, true)->counts;
    uint64_t *totals = (uint64_t *)&sums->extents[half_of(sums, sample)].counts;
    const uint64_t *terms = (const uint64_t *)counts;

    /* One recording cannot overflow these, and unchecked they are added a vector at a time. */
    for (size_t i = 0; i < sizeof(*counts) / sizeof(uint64_t); i++) {
        totals[i] += terms[i];
    }
    sums->store_periods += counts->stores ? sample->period : 0;
    sums->contended_periods += counts->contended ? sample->period : 0;
    if (counts->contended && !add_contention(sums, sample, sample->weight)) {
        return false;
    }

    struct site_thread_sum *sum = add_to_site_thread(sums, sample, by_physical);
    if (sum) {
        sum->reads += counts->loads;
        sum->writes += block_sums_sample_writes(sample, counts);
        access_counts_add_sample(&sum->counts, counts, sample->weight);
    }
    return sum != NULL;
}

static bool add_inferred(struct block_sums *sums, const struct kept_sample *sample)
{
    struct site_thread_sum *sum = add_to_site_thread(sums, sample, false);

    if (!sum) {
        return false;
    }
    bool stalled = sample->inference == INFERRED_STALL;
    sums->extents[half_of(sums, sample)].stalls += stalled;
    sum->stalls += stalled;
    sum->companions += sample->inference == INFERRED_COMPANION;
    sum->reads += sample->inferred.reads;
    sum->writes += sample->inferred.writes;
    sum->width_bytes = (uint32_t)max_u64(sum->width_bytes, sample->inferred.width_bytes);
    sum->only_probes = sample->inferred.only_probes;
    return !stalled || add_contention(sums, sample, 0);
}

static void sum_whole_block(struct block_sums *sums)
{
    struct extent *whole = &sums->extents[WHOLE_BLOCK];

    for (size_t half = 0; half < WHOLE_BLOCK; half++) {
        c2c_counts_add(&whole->counts, &sums->extents[half].counts, 1);
        whole->stalls += sums->extents[half].stalls;
    }
}

static bool same_instruction(const struct site_thread_sum *a, const struct site_thread_sum *b)
{
    return a->offset == b->offset && a->ip == b->ip;
}

static bool same_site(const struct block_sums *sums, const struct site_thread_sum *a,
                      const struct site_thread_sum *b)
{
    return same_instruction(a, b) &&
           memcmp(&block_sums_actor(sums, a)->callers, &block_sums_actor(sums, b)->callers,
                  sizeof(struct callers)) == 0;
}

static bool list_sites(struct block_sums *sums)
{
    const struct site_thread_sum *by_thread = (const struct site_thread_sum *)sums->by_thread.words;

    if (!ARRAY_RESERVE(&sums->sites, sums->by_thread.count)) {
        return false;
    }
    struct site_sum *sites = sums->sites.items;
    size_t count = 0;
    for (size_t i = 0; i < sums->by_thread.count; i++) {
        const struct site_thread_sum *sum = &by_thread[i];

        if (i == 0 || !same_site(sums, sum - 1, sum)) {
            sites[count++] =
                (struct site_sum){.offset = sum->offset, .by_thread = sum, .earliest = sum};
        }
        struct site_sum *site = &sites[count - 1];
        site->by_thread_count++;
        site->earliest = sum->first_ns < site->earliest->first_ns ? sum : site->earliest;
        site->contended += access_counts_contended(&sum->counts) + sum->stalls;
        site->stores += sum->counts.stores;
        site->writes += sum->writes;
        site->samples += sum->samples;
    }
    for (size_t start = 0, end = 0; start < count; start = end) {
        bool shown = false;

        for (; end < count && same_instruction(sites[start].by_thread, sites[end].by_thread);
             end++) {
            shown |= sites[end].contended || sites[end].stores;
        }
        for (size_t i = start; i < end; i++) {
            sites[i].shown = shown;
        }
    }
    sums->sites.count = count;
    return true;
}

bool block_sums_load(struct block_sums *sums, uint64_t block_number,
                     const struct kept_sample *const *samples, size_t count, struct error *error)
{
    const struct profile *profile = sums->worker->profile;
    bool by_physical = profile_has(profile, TABLE_INSTANCE_ACCESSES);
    bool has_physical = false;
    bool loaded = true;

    assert(count > 0 && block_number < sums->worker->collection->blocks.count);
    sums->block_number = block_number;
    sums->samples = samples;
    sums->sample_count = count;
    sums->store_periods = 0;
    sums->contended_periods = 0;
    sums->block = row_set_at(&sums->worker->collection->blocks, block_number);
    memset(sums->extents, 0, sizeof(sums->extents));
    row_set_clear(&sums->by_thread);
    row_set_clear(&sums->contention);

    for (size_t i = 0; loaded && i < count; i++) {
        const struct kept_sample *sample = samples[i];

        prefetch(samples[min_u64(i + PREFETCH_DISTANCE, count - 1)]);
        struct extent *half = &sums->extents[half_of(sums, sample)];
        struct extent *whole = &sums->extents[WHOLE_BLOCK];

        if (is_earlier(sample, half->first)) {
            half->first = sample;
            whole->first = is_earlier(sample, whole->first) ? sample : whole->first;
        }
        has_physical |= sample->physical_address != 0;
        loaded = block_sums_are_inferred(sums) ? add_inferred(sums, sample)
                                               : add_measured(sums, sample, by_physical);
    }
    sum_whole_block(sums);

    bool wants_physical = has_physical && (profile_has(profile, TABLE_INSTANCES) ||
                                           profile_has(profile, TABLE_DOUBLE_INSTANCES));
    return (loaded && (!wants_physical || count_physical_changes(sums, samples, count)) &&
            row_set_sort(&sums->by_thread, 0, sums->by_thread.count, NULL) && list_sites(sums)) ||
           failure_memory(error);
}

struct code *block_sums_code(struct block_sums *sums, const struct site_thread_sum *sum,
                             struct error *error)
{
    return code_at(sums->worker, block_sums_mode(sums), block_sums_actor(sums, sum)->space, sum->ip,
                   sum->first_ns, error);
}

bool block_sums_operand(struct block_sums *sums, const struct site_thread_sum *sum,
                        struct memory_operand *operand, struct error *error)
{
    *operand =
        (struct memory_operand){.width_bytes = sum->width_bytes, .only_probes = sum->only_probes};
    if (block_sums_are_inferred(sums) || sums->worker->collection->ip_skids) {
        return true;
    }
    const struct code *code = block_sums_code(sums, sum, error);
    return code && (!code->location.image ||
                    types_operand_at(sums->worker->collection->types, code->location.image,
                                     code->location.address, operand, error));
}

uint64_t block_sums_thread_count(const struct block_sums *sums, const struct site_sum *site)
{
    uint64_t count = 1;

    for (size_t i = 1; i < site->by_thread_count; i++) {
        count += actor_identity(block_sums_actor(sums, &site->by_thread[i - 1])) !=
                 actor_identity(block_sums_actor(sums, &site->by_thread[i]));
    }
    return count;
}

uint64_t site_sum_cpu_count(const struct site_sum *site)
{
    uint64_t words[CPU_WORD_LIMIT];
    uint64_t present = 0;
    uint64_t count = 0;

    for (size_t i = 0; i < site->by_thread_count; i++) {
        uint64_t word = site->by_thread[i].first_cpu / 64 % CPU_WORD_LIMIT;
        uint64_t known = present >> word & 1 ? words[word] : 0;

        count += (uint64_t)__builtin_popcountll(site->by_thread[i].cpus & ~known);
        words[word] = known | site->by_thread[i].cpus;
        present |= UINT64_C(1) << word;
    }
    return count;
}

const struct indexed_key *block_sums_rank_sites(struct block_sums *sums,
                                                const struct site_sum *sites, size_t count)
{
    if (!ARRAY_RESERVE(&sums->order, 2 * count + 1)) {
        return NULL;
    }
    struct indexed_key *order = sums->order.items;
    for (size_t i = 0; i < count; i++) {
        uint64_t busyness =
            line_naming_busyness(sites[i].contended, sites[i].stores, sites[i].samples);

        order[i] = (struct indexed_key){~busyness, i};
    }
    key_sort(order, order + count, count);
    return order;
}
