#include "common/metrics/metric_list.h"

#include <string.h>

#include "common/util/text.h"

enum {
    SUGGESTION_LIMIT = 8
};

/* A model contributes those that it has. */
static const char *const contention_metrics[] = {
    /* Intel */
    "Contested_Accesses",
    "Data_Sharing",
    "False_Sharing",
    "Lock_Latency",
    "numa_reads_addressed_to_local_dram",
    "numa_reads_addressed_to_remote_dram",
    "memory_bandwidth_read",
    "memory_bandwidth_write",
    "memory_bandwidth_total",
    /* AMD */
    "l1_demand_data_cache_fills_from_same_ccx",
    "l1_demand_data_cache_fills_from_near_cache",
    "l1_demand_data_cache_fills_from_far_cache",
    "l1_demand_data_cache_fills_from_near_memory",
    "l1_demand_data_cache_fills_from_far_memory",
    "l1_demand_data_cache_fills_from_same_ccx_pti",
    "l1_demand_data_cache_fills_from_near_cache_pti",
    "l1_demand_data_cache_fills_from_far_cache_pti",
    "l1_demand_data_cache_fills_from_near_memory_pti",
    "l1_demand_data_cache_fills_from_far_memory_pti",
    "umc_mem_read_bandwidth",
    "umc_mem_write_bandwidth",
    "umc_mem_bandwidth",
    /* Arm */
    "backend_mem_bound",
    "l2_cache_mpki",
    "ll_cache_read_mpki",
    "ll_cache_read_miss_ratio",
};

bool metric_list_split(const string_list *lists, struct arena *text, string_list *names,
                       struct error *error)
{
    for (size_t i = 0; i < lists->count; i++) {
        char *rest = arena_strdup(text, lists->items[i]);

        if (!rest) {
            return failure_memory(error);
        }
        while (rest) {
            const char *name = strsep(&rest, ", ");

            if (name[0] && !ARRAY_PUSH(names, name)) {
                return failure_memory(error);
            }
        }
    }
    return names->count > 0 || failure_usage(error, "-M names no metric");
}

static const char *without_tma(const char *name)
{
    return strncasecmp(name, "tma_", strlen("tma_")) == 0 ? name + strlen("tma_") : name;
}

static bool is_named(const struct metric *metric, const char *name)
{
    return strcasecmp(without_tma(metric->name), without_tma(name)) == 0;
}

static bool is_in_group(const struct metric *metric, const char *name)
{
    for (const char *group = metric->groups; *group; group += *group == ';') {
        size_t length = strcspn(group, ";");

        if (length == strlen(name) && strncasecmp(group, name, length) == 0) {
            return true;
        }
        group += length;
    }
    return false;
}

/* perf calls a node's children NAME_group. */
static bool is_child_of(const struct catalog *catalog, const struct metric *metric,
                        const char *group)
{
    if (metric->parent == NO_METRIC) {
        return false;
    }
    const char *parent = without_tma(catalog->metrics.items[metric->parent].name);
    group = without_tma(group);
    return strncasecmp(group, parent, strlen(parent)) == 0 &&
           strcasecmp(group + strlen(parent), "_group") == 0;
}

static bool is_in_set(const struct catalog *catalog, const struct metric *metric, const char *name)
{
    uint64_t level;

    if (strcasecmp(name, "all") == 0) {
        return true;
    }
    if (strncasecmp(name, "TopdownL", strlen("TopdownL")) == 0 &&
        text_parse_u64(name + strlen("TopdownL"), &level) && level <= 6) {
        /* A few of Intel's nodes have a level but no parent, and so no place in the tree. */
        bool is_detached =
            catalog->dialect == DIALECT_PERFMON && metric->level > 1 && metric->parent == NO_METRIC;

        return metric->level > 0 && metric->level <= level && !is_detached;
    }
    if (strcasecmp(name, "contention") == 0) {
        for (size_t i = 0; i < LENGTH_OF(contention_metrics); i++) {
            if (is_named(metric, contention_metrics[i])) {
                return true;
            }
        }
    }
    return is_in_group(metric, name) || is_child_of(catalog, metric, name);
}

bool metric_list_choose(const struct catalog *catalog, const char *name,
                        enum metric_choice *choices)
{
    bool found = false;

    for (size_t i = 0; i < catalog->metrics.count; i++) {
        const struct metric *metric = &catalog->metrics.items[i];

        if (is_named(metric, name)) {
            choices[i] = METRIC_CHOSEN_BY_NAME;
            found = true;
        } else if (is_in_set(catalog, metric, name)) {
            choices[i] = choices[i] == METRIC_NOT_CHOSEN ? METRIC_IN_CHOSEN_SET : choices[i];
            found = true;
        }
    }
    return found;
}

bool metric_list_refuse(const struct catalog *catalog, const char *name, struct error *error)
{
    CLEANUP(buffer_release) struct buffer similar = {0};
    size_t count = 0;

    for (size_t i = 0; i < catalog->metrics.count && count < SUGGESTION_LIMIT; i++) {
        const char *other = catalog->metrics.items[i].name;

        if (strcasestr(other, without_tma(name))) {
            buffer_printf(&similar, "%s%s", count++ ? ", " : " (there are ", other);
        }
    }
    return failure_usage(error,
                         "%s has no metric or group called '%s'%s%s; 'hitmap metrics list' shows "
                         "them all",
                         catalog->model, name, buffer_text(&similar), count ? ")" : "");
}
