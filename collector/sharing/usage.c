#include "collector/sharing/usage.h"

#include <string.h>

#include "common/util/row_set_sort.h"

enum {
    CPU_WORD_LIMIT = 64,
    PREFETCH_DISTANCE = 16
};

void usage_init(struct usage *usage, struct worker *worker, const struct gathered *gathered)
{
    usage->worker = worker;
    usage->gathered = gathered;
    usage->uses = ROW_SET_OF(struct use, cpus);
    usage->contention = ROW_SET_OF(struct contention, samples);
}

void usage_release(struct usage *usage)
{
    row_set_release(&usage->uses);
    row_set_release(&usage->contention);
    free(TAKE(usage->sites.items));
    free(TAKE(usage->order.items));
    usage->sites.capacity = 0;
    usage->order.capacity = 0;
}

static uint64_t line_bytes(const struct usage *usage)
{
    return usage->worker->collection->info->line_bytes;
}

static uint64_t half_of(const struct usage *usage, const struct touch *touch)
{
    return (touch->address & line_bytes(usage)) != 0;
}

static bool is_earlier(const struct touch *a, const struct touch *b)
{
    return !b || a->time_ns < b->time_ns || (a->time_ns == b->time_ns && a->chunk < b->chunk);
}

static int memory_node(const struct usage *usage, uint64_t physical_address)
{
    const struct recording *recording = usage->worker->collection->recording;

    return physical_address ? recording_node_of_memory(recording, physical_address) : -1;
}

static void note_physical(struct extent *extent, uint64_t address, int node)
{
    extent->physical_changes += address != extent->last_physical;
    extent->last_physical = address;
    extent->memory_nodes |= node < 64 ? UINT64_C(1) << node : 0;
}

/* perf's PA cnt is how often the physical address changes, so it needs the order of time. */
static bool count_physical_changes(struct usage *usage, const struct touch *const *touches,
                                   size_t count)
{
    if (!ARRAY_RESERVE(&usage->order, 2 * count)) {
        return false;
    }
    struct indexed_key *order = usage->order.items;
    for (size_t i = 0; i < count; i++) {
        order[i] = (struct indexed_key){touches[i]->chunk, i};
    }
    key_sort(order, order + count, count);
    for (size_t i = 0; i < count; i++) {
        order[i].key = touches[order[i].index]->time_ns;
    }
    key_sort(order, order + count, count);

    uint64_t known_page = 0;
    int node = -1;
    for (size_t i = 0; i < count; i++) {
        const struct touch *touch = touches[order[i].index];

        if (touch->physical_address >> 12 != known_page || known_page == 0) {
            known_page = touch->physical_address >> 12;
            node = memory_node(usage, touch->physical_address);
        }
        if (node >= 0) {
            note_physical(&usage->extents[half_of(usage, touch)], touch->physical_address, node);
            note_physical(&usage->extents[WHOLE_BLOCK], touch->physical_address, node);
        }
    }
    return true;
}

static bool add_contention(struct usage *usage, const struct touch *touch)
{
    uint64_t weight = usage_is_inferred(usage) ? 0 : touch->weight;
    struct contention key = {
        .half = half_of(usage, touch),
        .sampler = usage->gathered->settings[touch->setting].sampler,
        .bucket = latency_bucket_of(weight),
    };
    struct contention *contention = row_set_upsert(&usage->contention, &key);

    if (contention) {
        contention->samples++;
        wide_add(&contention->cost, (uint128)touch->period * max_u64(weight, 1));
    }
    return contention != NULL;
}

static struct use *find_use(struct usage *usage, const struct touch *touch, bool by_physical)
{
    const struct sample_context *setting = &usage->gathered->settings[touch->setting];
    uint64_t block_mask = 2 * line_bytes(usage) - 1;
    bool has_cpu = setting->cpu != SAMPLE_NO_CPU;
    const uint64_t key[] = {
        touch->address & block_mask,
        touch->ip,
        setting->actor,
        (uint32_t)(setting->cpu_node + 1),
        has_cpu ? setting->cpu & ~63U : 0,
        by_physical ? touch->physical_address & ~block_mask : 0,
    };
    struct use *use = row_set_upsert(&usage->uses, key);

    if (use) {
        use->first_ns = use->samples ? min_u64(use->first_ns, touch->time_ns) : touch->time_ns;
        use->last_ns = max_u64(use->last_ns, touch->time_ns);
        use->cpus |= has_cpu ? UINT64_C(1) << setting->cpu % 64 : 0;
        use->samples++;
    }
    return use;
}

static bool add_measured(struct usage *usage, const struct touch *touch, bool by_physical)
{
    const struct c2c_counts *counts =
        &source_class_of(&usage->classes, touch->data_src, true)->counts;
    uint64_t *sums = (uint64_t *)&usage->extents[half_of(usage, touch)].counts;
    const uint64_t *terms = (const uint64_t *)counts;

    /* One recording cannot overflow these, and unchecked they are added a vector at a time. */
    for (size_t i = 0; i < sizeof(*counts) / sizeof(uint64_t); i++) {
        sums[i] += terms[i];
    }
    if (counts->contended && !add_contention(usage, touch)) {
        return false;
    }

    struct use *use = find_use(usage, touch, by_physical);
    if (use) {
        use->reads += counts->loads;
        use->writes += (touch->data_src & PERF_MEM_OP_STORE) || (counts->loads && counts->locks);
        access_counts_add_sample(&use->counts, counts, touch->weight);
    }
    return use != NULL;
}

static void add_tally(struct usage *usage, const struct touch *touch)
{
    const struct c2c_counts *counts =
        &source_class_of(&usage->classes, touch->data_src, true)->counts;

    c2c_counts_add(&usage->extents[half_of(usage, touch)].counts, counts, touch->samples);
}

static bool add_inferred(struct usage *usage, const struct touch *touch)
{
    struct use *use = find_use(usage, touch, false);

    if (!use) {
        return false;
    }
    usage->extents[half_of(usage, touch)].stalls++;
    use->stalls++;
    use->reads += (touch->data_src & PERF_MEM_OP_LOAD) != 0;
    use->writes += (touch->data_src & PERF_MEM_OP_STORE) != 0;
    use->width_bytes = max_u64(use->width_bytes, touch->weight);
    return add_contention(usage, touch);
}

static void sum_whole_block(struct usage *usage)
{
    struct extent *whole = &usage->extents[WHOLE_BLOCK];

    for (size_t half = 0; half < WHOLE_BLOCK; half++) {
        c2c_counts_add(&whole->counts, &usage->extents[half].counts, 1);
        whole->stalls += usage->extents[half].stalls;
    }
}

static bool same_instruction(const struct use *a, const struct use *b)
{
    return a->offset == b->offset && a->ip == b->ip;
}

static bool same_site(const struct usage *usage, const struct use *a, const struct use *b)
{
    return same_instruction(a, b) &&
           memcmp(&usage_actor(usage, a)->callers, &usage_actor(usage, b)->callers,
                  sizeof(struct callers)) == 0;
}

static bool list_sites(struct usage *usage)
{
    const struct use *uses = (const struct use *)usage->uses.words;

    if (!ARRAY_RESERVE(&usage->sites, usage->uses.count)) {
        return false;
    }
    struct site_use *sites = usage->sites.items;
    size_t count = 0;
    for (size_t i = 0; i < usage->uses.count; i++) {
        const struct use *use = &uses[i];

        if (i == 0 || !same_site(usage, use - 1, use)) {
            sites[count++] = (struct site_use){.uses = use, .earliest = use};
        }
        struct site_use *site = &sites[count - 1];
        site->use_count++;
        site->earliest = use->first_ns < site->earliest->first_ns ? use : site->earliest;
        site->contended += access_counts_contended(&use->counts) + use->stalls;
        site->stores += use->counts.stores;
        site->samples += use->samples;
    }
    for (size_t start = 0, end = 0; start < count; start = end) {
        bool shown = false;

        for (; end < count && same_instruction(sites[start].uses, sites[end].uses); end++) {
            shown |= sites[end].contended || sites[end].stores;
        }
        for (size_t i = start; i < end; i++) {
            sites[i].shown = shown;
        }
    }
    usage->sites.count = count;
    return true;
}

bool usage_load(struct usage *usage, uint64_t block_number, const struct touch *const *touches,
                size_t count, struct error *error)
{
    const struct profile *profile = usage->worker->profile;
    bool by_physical = profile_has(profile, TABLE_INSTANCE_ACCESSES);
    bool has_physical = false;
    bool loaded = true;

    usage->block_number = block_number;
    usage->block = row_set_at(&usage->worker->collection->blocks, block_number);
    memset(usage->extents, 0, sizeof(usage->extents));
    row_set_clear(&usage->uses);
    row_set_clear(&usage->contention);

    for (size_t i = 0; loaded && i < count; i++) {
        const struct touch *touch = touches[i];

        __builtin_prefetch(touches[min_u64(i + PREFETCH_DISTANCE, count - 1)]);
        struct extent *half = &usage->extents[half_of(usage, touch)];
        struct extent *whole = &usage->extents[WHOLE_BLOCK];

        if (is_earlier(touch, half->first)) {
            half->first = touch;
            whole->first = is_earlier(touch, whole->first) ? touch : whole->first;
        }
        has_physical |= touch->physical_address != 0;
        if (usage->block->only_counted) {
            add_tally(usage, touch);
        } else {
            loaded = usage_is_inferred(usage) ? add_inferred(usage, touch)
                                              : add_measured(usage, touch, by_physical);
        }
    }
    sum_whole_block(usage);

    bool wants_physical = has_physical && (profile_has(profile, TABLE_INSTANCES) ||
                                           profile_has(profile, TABLE_DOUBLE_INSTANCES));
    return (loaded && (!wants_physical || count_physical_changes(usage, touches, count)) &&
            row_set_sort(&usage->uses, 0, usage->uses.count, NULL) && list_sites(usage)) ||
           failure_memory(error);
}

struct code *usage_code(struct usage *usage, const struct use *use, struct error *error)
{
    return code_at(usage->worker, usage_mode(usage), usage_actor(usage, use)->space, use->ip,
                   use->first_ns, error);
}

bool usage_operand(struct usage *usage, const struct use *use, struct memory_operand *operand,
                   struct error *error)
{
    *operand = (struct memory_operand){.width_bytes = (uint32_t)use->width_bytes};
    if (usage_is_inferred(usage) || usage->worker->collection->ip_skids) {
        return true;
    }
    const struct code *code = usage_code(usage, use, error);
    return code && (!code->location.image ||
                    types_operand_at(usage->worker->collection->types, code->location.image,
                                     code->location.address, operand, error));
}

uint64_t usage_count_threads(const struct usage *usage, const struct site_use *site)
{
    uint64_t count = 1;

    for (size_t i = 1; i < site->use_count; i++) {
        count +=
            usage_actor(usage, &site->uses[i - 1])->tid != usage_actor(usage, &site->uses[i])->tid;
    }
    return count;
}

uint64_t usage_count_cpus(const struct site_use *site)
{
    uint64_t words[CPU_WORD_LIMIT];
    uint64_t present = 0;
    uint64_t count = 0;

    for (size_t i = 0; i < site->use_count; i++) {
        uint64_t word = site->uses[i].first_cpu / 64 % CPU_WORD_LIMIT;
        uint64_t known = present >> word & 1 ? words[word] : 0;

        count += (uint64_t)__builtin_popcountll(site->uses[i].cpus & ~known);
        words[word] = known | site->uses[i].cpus;
        present |= UINT64_C(1) << word;
    }
    return count;
}

const struct indexed_key *usage_rank_sites(struct usage *usage, const struct site_use *sites,
                                           size_t count)
{
    const uint64_t most = (1 << 20) - 1;

    if (!ARRAY_RESERVE(&usage->order, 2 * count + 1)) {
        return NULL;
    }
    struct indexed_key *order = usage->order.items;
    for (size_t i = 0; i < count; i++) {
        uint64_t busyness = min_u64(sites[i].contended, most << 4) << 40 |
                            min_u64(sites[i].stores, most) << 20 | min_u64(sites[i].samples, most);

        order[i] = (struct indexed_key){~busyness, i};
    }
    key_sort(order, order + count, count);
    return order;
}
