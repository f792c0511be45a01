#include "reporter/hists/measure.h"

/* An abbreviation means the first measure that it fits, so the order matters. */
const struct measure measures[] = {
    {"overhead", "overhead", "Overhead", MEASURE_SHARE, SUM_COST, NULL},
    {"overhead_sys", "overhead_sys", "sys", MEASURE_SHARE, SUM_KERNEL, NULL},
    {"overhead_us", "overhead_us", "usr", MEASURE_SHARE, SUM_USER, NULL},
    {"overhead_children", "overhead_children", "Children", MEASURE_SHARE, SUM_CHILDREN, NULL},
    {"sample", "samples", "Samples", MEASURE_TOTAL, SUM_SAMPLES, NULL},
    {"samples", "samples", "Samples", MEASURE_TOTAL, SUM_SAMPLES, NULL},
    {"period", "period", "Period", MEASURE_TOTAL, SUM_PERIOD, NULL},
    {"total_cost", "total_cost", "Period", MEASURE_TOTAL, SUM_COST, NULL},
    {"weight1", "weight1", "Weight1", MEASURE_MEAN, SUM_WEIGHT, NULL},
    {"weight2", "weight2", "Weight2", MEASURE_MEAN, SUM_INSTRUCTION_LATENCY, NULL},
    {"weight3", "weight3", "Weight3", MEASURE_MEAN, SUM_RETIRE_LATENCY, NULL},
    {"ins_lat", "weight2", "Weight2", MEASURE_MEAN, SUM_INSTRUCTION_LATENCY, NULL},
    {"retire_lat", "weight3", "Weight3", MEASURE_MEAN, SUM_RETIRE_LATENCY, NULL},
    {"p_stage_cyc", "weight3", "Weight3", MEASURE_MEAN, SUM_RETIRE_LATENCY, NULL},
    {"p50", "p50", "p50", MEASURE_PERCENTILE, SUM_P50, NULL},
    {"p90", "p90", "p90", MEASURE_PERCENTILE, SUM_P90, NULL},
    {"p99", "p99", "p99", MEASURE_PERCENTILE, SUM_P99, NULL},
    {"op", "op", "Mem Op", MEASURE_BREAKDOWN, SUM_COST, &data_source_by_operation},
    {"cache", "cache", "Cache", MEASURE_BREAKDOWN, SUM_COST, &data_source_by_cache},
    {"memory", "memory", "Memory", MEASURE_BREAKDOWN, SUM_COST, &data_source_by_memory},
    {"snoop", "snoop", "Snoop", MEASURE_BREAKDOWN, SUM_COST, &data_source_by_snoop},
    {"dtlb", "dtlb", "D-TLB", MEASURE_BREAKDOWN, SUM_COST, &data_source_by_tlb},
    {0},
};
