/* Where a finding's cost falls: over hosts, and over latencies. */
#ifndef REPORTER_HUNT_SPREAD_H
#define REPORTER_HUNT_SPREAD_H

#include "reporter/hunt/findings.h"
#include "reporter/model/document.h"

struct host_burden {
    const char *name;
    uint64_t contention;
    double part_of_finding;
    double part_of_host; /* of all the contention on that host */
};

struct host_burdens {
    const struct host_burden *items; /* the document owns them */
    size_t count;
};

/* The hosts that bear most of the finding's cost, worst first: at most `limit`. */
struct host_burdens spread_worst_hosts(struct document *document, const struct findings *findings,
                                       const struct finding *finding, size_t limit);

/* The latencies of a finding's contended loads, in the profile's fixed buckets. */
struct latencies {
    uint64_t buckets[LATENCY_BUCKET_COUNT];
    uint64_t samples; /* 0 if none had a weight */
    size_t first;     /* the buckets outside [first, end) are empty */
    size_t end;
};

void latencies_of(const struct findings *findings, const struct finding *finding,
                  struct latencies *latencies);

/* In cycles: the middle of the bucket that holds this fraction of the samples; 0 with none. */
uint64_t latencies_quantile(const struct latencies *latencies, double fraction);

/* The mean square over the square of the mean: how much noisier a sum of them is than a count. */
double latencies_dispersion(const struct latencies *latencies);

/* Two bars for each doubling. The document owns it; NULL with no samples. */
const struct histogram *latencies_histogram(struct document *document,
                                            const struct latencies *latencies);

#endif
