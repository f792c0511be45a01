/*
 * All that a report says of one finding, as data. detail.h formats it for people and finding_row.h
 * for programs; neither works anything out for itself.
 */
#ifndef REPORTER_HUNT_FINDING_FACTS_H
#define REPORTER_HUNT_FINDING_FACTS_H

#include "reporter/hunt/advice.h"
#include "reporter/hunt/build_costs.h"
#include "reporter/hunt/spread.h"

/* Which of the costlier facts to work out. The others stay zero. */
struct facts_request {
    size_t hosts;
    size_t lines;
    /* Begins with the lines that best show the verdict, even past `lines`; else goes by cost. */
    bool typical_lines_first;
    bool fields;
    bool advice;
    bool builds;
};

struct line_facts {
    size_t rank; /* by cost among the finding's lines, from 1 */
    enum verdict verdict;
    double share;
    uint64_t contention;
    bool is_crowded;
    struct field_uses fields;
    const struct line_picture *picture; /* NULL if the document has failed */
};

/* The document owns what this points to, but for the first three. */
struct finding_facts {
    const struct finding *finding;
    const struct profile *profile;
    const struct coverage *coverage;
    size_t hosts_seen;
    bool in_fleet; /* several hosts sampled, or tried to */
    uint64_t local_loads;
    uint64_t remote_loads;
    uint64_t stalls;
    uint64_t block_bytes;
    struct latencies latencies;
    uint64_t median_cycles; /* 0 if unknown */
    uint64_t p99_cycles;
    struct host_burdens worst_hosts;
    struct build_costs builds;
    struct field_uses fields; /* of all its lines together */
    struct line_facts *lines;
    size_t line_count;
    const char
        *naming; /* with lines: where the names of `fields`, or of the first line, are from */
    struct advice advice;
};

void finding_facts_gather(struct document *document, const struct findings *findings,
                          const struct finding *finding, struct facts_request request,
                          struct finding_facts *facts);

#endif
