#include "reporter/hunt/spread.h"

#include <assert.h>
#include <string.h>

enum {
    BUCKETS_PER_BAR = 4
};

struct host_sum {
    uint32_t host;
    uint64_t contention;
    double share;
};

static int compare_by_host(const void *left, const void *right)
{
    const struct host_cost *a = left;
    const struct host_cost *b = right;

    return a->host != b->host ? compare_u64(a->host, b->host) : compare_u64(a->sampler, b->sampler);
}

/* Ties go to the first name. */
static int compare_worst(const void *left, const void *right)
{
    const struct host_sum *a = left;
    const struct host_sum *b = right;
    int order = (a->share < b->share) - (a->share > b->share);

    return order ? order : compare_u64(a->host, b->host);
}

struct host_burdens spread_worst_hosts(struct document *document, const struct findings *findings,
                                       const struct finding *finding, size_t limit)
{
    size_t cost_count = finding->cost_count;
    AUTO_FREE struct host_cost *costs = array_new(cost_count, sizeof(*costs));
    AUTO_FREE struct host_sum *worst = array_new(cost_count, sizeof(*worst));
    struct host_burden *burdens =
        document_alloc(document, min_u64(limit, finding->host_count) + 1, sizeof(*burdens));
    size_t count = 0;

    if (!costs || !worst || !burdens) {
        document->failed = true;
        return (struct host_burdens){0};
    }
    memcpy(costs, finding->costs, cost_count * sizeof(*costs));
    if (cost_count > finding->host_count) {
        array_sort(costs, cost_count, sizeof(*costs), compare_by_host);
    }
    for (size_t i = 0; i < cost_count;) {
        struct host_sum sum = {.host = costs[i].host};

        for (; i < cost_count && costs[i].host == sum.host; i++) {
            sum.contention = add_saturating(sum.contention, costs[i].contention);
            sum.share += costs[i].cost * findings->share_per_cost[costs[i].sampler];
        }
        worst[count++] = sum;
    }
    array_sort(worst, count, sizeof(*worst), compare_worst);
    count = min_u64(count, limit);
    for (size_t i = 0; i < count; i++) {
        double on_host = findings->host_shares[2 * (size_t)worst[i].host + finding->evidence];

        burdens[i] = (struct host_burden){
            .name = findings->coverage.hosts.items[worst[i].host].name,
            .contention = worst[i].contention,
            .part_of_finding = finding->share > 0 ? worst[i].share / finding->share : 0,
            .part_of_host = on_host > 0 ? worst[i].share / on_host : 0,
        };
    }
    return (struct host_burdens){burdens, count};
}

void latencies_of(const struct findings *findings, const struct finding *finding,
                  struct latencies *latencies)
{
    *latencies = (struct latencies){.first = LATENCY_BUCKET_COUNT};
    for (size_t i = 0; i < finding->line_count; i++) {
        size_t count;
        const struct latency_row *rows =
            findings_rows_of(findings, TABLE_LINE_LATENCIES, finding->lines[i].line, &count);

        for (size_t j = 0; j < count; j++) {
            size_t bucket = min_u64(rows[j].bucket, LATENCY_BUCKET_COUNT - 1);

            latencies->buckets[bucket] =
                add_saturating(latencies->buckets[bucket], rows[j].samples);
            latencies->samples = add_saturating(latencies->samples, rows[j].samples);
            latencies->first = min_u64(latencies->first, bucket);
            latencies->end = max_u64(latencies->end, bucket + 1);
        }
    }
}

static uint64_t bucket_middle(size_t bucket)
{
    uint64_t low = latency_bucket_low(bucket);

    return low + (latency_bucket_high(bucket) - low) / 2;
}

uint64_t latencies_quantile(const struct latencies *latencies, double fraction)
{
    double reached = 0;

    for (size_t bucket = latencies->first; bucket < latencies->end; bucket++) {
        reached += (double)latencies->buckets[bucket];
        if (reached > 0 && reached >= fraction * (double)latencies->samples) {
            return bucket_middle(bucket);
        }
    }
    return 0;
}

double latencies_dispersion(const struct latencies *latencies)
{
    double sum = 0;
    double squares = 0;

    for (size_t bucket = latencies->first; bucket < latencies->end; bucket++) {
        double cycles = (double)bucket_middle(bucket);

        sum += cycles * (double)latencies->buckets[bucket];
        squares += cycles * cycles * (double)latencies->buckets[bucket];
    }
    return sum > 0 ? squares * (double)latencies->samples / (sum * sum) : 1;
}

const struct histogram *latencies_histogram(struct document *document,
                                            const struct latencies *latencies)
{
    if (latencies->samples == 0) {
        return NULL;
    }
    assert(latencies->first < latencies->end);

    size_t first_bar = latencies->first / BUCKETS_PER_BAR;
    size_t bar_count = (latencies->end - 1) / BUCKETS_PER_BAR + 1 - first_bar;
    struct histogram_bar *bars = document_alloc(document, bar_count, sizeof(*bars));
    struct histogram *histogram = document_alloc(document, 1, sizeof(*histogram));

    if (!bars || !histogram) {
        return NULL;
    }
    for (size_t i = 0; i < bar_count; i++) {
        size_t start = (first_bar + i) * BUCKETS_PER_BAR;

        bars[i].low = latency_bucket_low(start);
        bars[i].high = latency_bucket_high(start + BUCKETS_PER_BAR - 1);
        for (size_t bucket = start; bucket < start + BUCKETS_PER_BAR; bucket++) {
            bars[i].count = add_saturating(bars[i].count, latencies->buckets[bucket]);
        }
    }
    *histogram = (struct histogram){.unit = "cycles", .bars = bars, .bar_count = bar_count};
    return histogram;
}
