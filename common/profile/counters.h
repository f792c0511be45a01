/* perf c2c's counters, with perf's definitions, so that the figures can be compared. */
#ifndef COMMON_PROFILE_COUNTERS_H
#define COMMON_PROFILE_COUNTERS_H

#include "common/util/basics.h"

struct c2c_counts {
    uint64_t records;
    uint64_t locks;
    uint64_t blocked_by_data;
    uint64_t blocked_by_address;
    uint64_t loads;
    uint64_t load_no_address;
    uint64_t load_uncached;
    uint64_t load_io;
    uint64_t load_miss;
    uint64_t fill_buffer;
    uint64_t l1;
    uint64_t l2;
    uint64_t llc;
    uint64_t local_hitm;
    uint64_t remote_hitm;
    uint64_t remote_hit;
    uint64_t local_peer;
    uint64_t remote_peer;
    uint64_t local_dram;
    uint64_t remote_dram;
    uint64_t exclusive;
    uint64_t shared;
    uint64_t stores;
    uint64_t store_no_address;
    uint64_t store_uncached;
    uint64_t store_l1_hit;
    uint64_t store_l1_miss;
    uint64_t store_no_level;
    uint64_t no_map;
    uint64_t unparsed;
    /* Ours: loads that are HITM or peer. One that is both counts once. */
    uint64_t contended;
    uint64_t remote_contended;
};

/* A load's weight goes to the first of these that fits it. */
enum latency_class {
    LATENCY_REMOTE_HITM,
    LATENCY_LOCAL_HITM,
    LATENCY_REMOTE_PEER,
    LATENCY_LOCAL_PEER,
    LATENCY_OTHER_LOAD,
    LATENCY_CLASS_COUNT,
};

/* What a Pareto row needs. There are many more of those than lines, so it is no more than that. */
struct access_counts {
    uint64_t loads[LATENCY_CLASS_COUNT];
    uint64_t weight[LATENCY_CLASS_COUNT];
    uint64_t local_hitm;
    uint64_t remote_hitm;
    uint64_t local_peer;
    uint64_t remote_peer;
    uint64_t stores;
    uint64_t store_l1_hit;
    uint64_t store_l1_miss;
    uint64_t store_no_level;
    uint64_t total_records; /* as c2c_counts_total_records */
};

/* The counters of one sample, but for `no_map`, which data_src cannot tell. */
struct c2c_counts c2c_counts_classify(uint64_t data_src, bool has_address);

/* Adds `more`, `times` over. */
void c2c_counts_add(struct c2c_counts *sum, const struct c2c_counts *more, uint64_t times);

uint64_t c2c_counts_llc_misses(const struct c2c_counts *counts);
uint64_t c2c_counts_total_loads(const struct c2c_counts *counts); /* perf's Total Loads column */
uint64_t
c2c_counts_total_records(const struct c2c_counts *counts); /* perf's Total records column */

void access_counts_add(struct access_counts *sum, const struct access_counts *more);

/* Adds one sample, given its classification. */
void access_counts_add_sample(struct access_counts *sum, const struct c2c_counts *sample,
                              uint64_t weight);

uint64_t access_counts_contended(const struct access_counts *counts);
uint64_t access_counts_loads(const struct access_counts *counts);
uint64_t access_counts_load_weight(const struct access_counts *counts);

#endif
