#include "common/profile/counters.h"

#include <linux/perf_event.h>

enum {
    SNOOPX_PEER = 2
};

/* The parts of data_src that c2c reads. It goes by the level bits, never the level number. */
struct source {
    uint64_t level;
    bool hit;
    bool snoop_hit;
    bool hitm;
    bool peer;
    bool far; /* remote, with no hop count */
};

static uint64_t bits(uint64_t data_src, unsigned shift, unsigned width)
{
    return data_src >> shift & ((UINT64_C(1) << width) - 1);
}

static bool at_level(const struct source *source, uint64_t levels)
{
    return (source->level & levels) != 0;
}

static void count_cache_hit(const struct source *source, uint64_t *clean, struct c2c_counts *counts)
{
    *clean += !source->hitm;
    counts->local_hitm += source->hitm;
    counts->local_peer += source->peer;
}

static void count_dram_hit(const struct source *source, uint64_t *dram, struct c2c_counts *counts)
{
    *dram += 1;
    counts->shared += source->snoop_hit;
    counts->exclusive += !source->snoop_hit;
}

static void count_load(const struct source *source, struct c2c_counts *counts)
{
    if (source->hit) {
        counts->load_uncached = at_level(source, PERF_MEM_LVL_UNC);
        counts->load_io = at_level(source, PERF_MEM_LVL_IO);
        counts->fill_buffer = at_level(source, PERF_MEM_LVL_LFB);
        counts->l1 = at_level(source, PERF_MEM_LVL_L1);
        if (at_level(source, PERF_MEM_LVL_L2)) {
            count_cache_hit(source, &counts->l2, counts);
        }
        if (at_level(source, PERF_MEM_LVL_L3)) {
            count_cache_hit(source, &counts->llc, counts);
        }
        if (at_level(source, PERF_MEM_LVL_LOC_RAM)) {
            count_dram_hit(source, &counts->local_dram, counts);
        }
        if (source->far || at_level(source, PERF_MEM_LVL_REM_RAM1 | PERF_MEM_LVL_REM_RAM2)) {
            count_dram_hit(source, &counts->remote_dram, counts);
        }
    }
    if (source->far || at_level(source, PERF_MEM_LVL_REM_CCE1 | PERF_MEM_LVL_REM_CCE2)) {
        counts->remote_hitm = !source->snoop_hit && source->hitm;
        counts->remote_peer = !source->snoop_hit && !source->hitm && source->peer;
        counts->remote_hit = source->snoop_hit || counts->remote_peer;
    }
    counts->load_miss = at_level(source, PERF_MEM_LVL_MISS);
    counts->remote_contended = counts->remote_hitm || counts->remote_peer;
    counts->contended = counts->remote_contended || counts->local_hitm || counts->local_peer;
}

static void count_store(const struct source *source, struct c2c_counts *counts)
{
    bool l1 = at_level(source, PERF_MEM_LVL_L1);

    counts->store_uncached = source->hit && at_level(source, PERF_MEM_LVL_UNC);
    counts->store_l1_hit = source->hit && l1;
    counts->store_l1_miss = at_level(source, PERF_MEM_LVL_MISS) && l1;
    counts->store_no_level = at_level(source, PERF_MEM_LVL_NA);
}

struct c2c_counts c2c_counts_classify(uint64_t data_src, bool has_address)
{
    uint64_t operation = bits(data_src, PERF_MEM_OP_SHIFT, 5);
    uint64_t level = bits(data_src, PERF_MEM_LVL_SHIFT, 14);
    uint64_t snoop = bits(data_src, PERF_MEM_SNOOP_SHIFT, 5);
    uint64_t blocked = bits(data_src, PERF_MEM_BLK_SHIFT, 3);
    struct source source = {
        .level = level,
        .hit = level & PERF_MEM_LVL_HIT,
        .snoop_hit = snoop & PERF_MEM_SNOOP_HIT,
        .hitm = snoop & PERF_MEM_SNOOP_HITM,
        .peer = bits(data_src, PERF_MEM_SNOOPX_SHIFT, 2) & SNOOPX_PEER,
        .far = bits(data_src, PERF_MEM_REMOTE_SHIFT, 1) && !bits(data_src, PERF_MEM_HOPS_SHIFT, 3),
    };
    struct c2c_counts counts = {
        .records = 1,
        .locks = (bits(data_src, PERF_MEM_LOCK_SHIFT, 2) & PERF_MEM_LOCK_LOCKED) != 0,
        .blocked_by_data = (blocked & PERF_MEM_BLK_DATA) != 0,
        .blocked_by_address = (blocked & PERF_MEM_BLK_ADDR) != 0,
    };

    if (operation & PERF_MEM_OP_LOAD) {
        counts.loads = 1;
        counts.load_no_address = !has_address;
        if (has_address) {
            count_load(&source, &counts);
        }
    } else if (operation & PERF_MEM_OP_STORE) {
        counts.stores = 1;
        counts.store_no_address = !has_address;
        if (has_address) {
            count_store(&source, &counts);
        }
    } else {
        counts.unparsed = 1;
    }
    return counts;
}

static void add_words(void *sum, const void *more, size_t bytes, uint64_t times)
{
    uint64_t *sums = sum;
    const uint64_t *terms = more;

    for (size_t i = 0; i < bytes / sizeof(uint64_t); i++) {
        sums[i] = add_saturating(sums[i], terms[i] * times);
    }
}

void c2c_counts_add(struct c2c_counts *sum, const struct c2c_counts *more, uint64_t times)
{
    add_words(sum, more, sizeof(*sum), times);
}

uint64_t c2c_counts_llc_misses(const struct c2c_counts *counts)
{
    return counts->local_dram + counts->remote_dram + counts->remote_hitm + counts->remote_hit;
}

uint64_t c2c_counts_total_loads(const struct c2c_counts *counts)
{
    return c2c_counts_llc_misses(counts) + counts->fill_buffer + counts->l1 + counts->l2 +
           counts->llc + counts->local_hitm;
}

uint64_t c2c_counts_total_records(const struct c2c_counts *counts)
{
    return c2c_counts_total_loads(counts) + counts->store_l1_hit + counts->store_l1_miss +
           counts->store_no_level;
}

void access_counts_add(struct access_counts *sum, const struct access_counts *more)
{
    add_words(sum, more, sizeof(*sum), 1);
}

static enum latency_class latency_class_of(const struct c2c_counts *load)
{
    if (load->remote_hitm) {
        return LATENCY_REMOTE_HITM;
    }
    if (load->local_hitm) {
        return LATENCY_LOCAL_HITM;
    }
    if (load->remote_peer) {
        return LATENCY_REMOTE_PEER;
    }
    return load->local_peer ? LATENCY_LOCAL_PEER : LATENCY_OTHER_LOAD;
}

void access_counts_add_sample(struct access_counts *sum, const struct c2c_counts *sample,
                              uint64_t weight)
{
    if (sample->loads) {
        enum latency_class class = latency_class_of(sample);

        sum->loads[class]++;
        sum->weight[class] = add_saturating(sum->weight[class], weight);
    }
    sum->local_hitm += sample->local_hitm;
    sum->remote_hitm += sample->remote_hitm;
    sum->local_peer += sample->local_peer;
    sum->remote_peer += sample->remote_peer;
    sum->stores += sample->stores;
    sum->store_l1_hit += sample->store_l1_hit;
    sum->store_l1_miss += sample->store_l1_miss;
    sum->store_no_level += sample->store_no_level;
    sum->total_records += c2c_counts_total_records(sample);
}

static uint64_t sum_of(const uint64_t *values, size_t count)
{
    uint64_t sum = 0;

    for (size_t i = 0; i < count; i++) {
        sum = add_saturating(sum, values[i]);
    }
    return sum;
}

uint64_t access_counts_contended(const struct access_counts *counts)
{
    return sum_of(counts->loads, LATENCY_OTHER_LOAD);
}

uint64_t access_counts_loads(const struct access_counts *counts)
{
    return sum_of(counts->loads, LATENCY_CLASS_COUNT);
}

uint64_t access_counts_load_weight(const struct access_counts *counts)
{
    return sum_of(counts->weight, LATENCY_CLASS_COUNT);
}
