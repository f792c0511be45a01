/* perf's words for the parts of a sample's data_src, and its mem-stat buckets. */
#ifndef REPORTER_HISTS_DATA_SOURCE_H
#define REPORTER_HISTS_DATA_SOURCE_H

#include "common/util/basics.h"
#include "common/util/buffer.h"

/* Our own, because the installed kernel headers may predate some of the fields. */
struct data_source {
    unsigned operation;
    unsigned level_bits; /* the legacy field */
    unsigned snoop;
    unsigned lock;
    unsigned tlb;
    unsigned level_number;
    unsigned remote;
    unsigned snoop_extra;
    unsigned blocked;
    unsigned hops;
};

enum {
    SOURCE_NOT_AVAILABLE = 1, /* in every field that is a set of bits */
    SOURCE_LOAD = 2,
    SOURCE_STORE = 4,
};

struct data_source data_source_decode(uint64_t data_src);

/* A number that is equal for two sources exactly when their levels are described alike. */
uint64_t data_source_level_code(struct data_source source);

void data_source_describe_level(struct buffer *out, struct data_source source);
void data_source_describe_snoop(struct buffer *out, struct data_source source);
void data_source_describe_tlb(struct buffer *out, struct data_source source);
void data_source_describe_lock(struct buffer *out, struct data_source source);
void data_source_describe_blocking(struct buffer *out, struct data_source source);

enum {
    MOST_BUCKETS = 7
};

/* One way of sorting samples into buckets. The last bucket is "Other". */
struct breakdown {
    size_t (*bucket_of)(struct data_source source);
    size_t bucket_count;
    const char *labels[MOST_BUCKETS];
};

extern const struct breakdown data_source_by_operation;
extern const struct breakdown data_source_by_cache;
extern const struct breakdown data_source_by_memory;
extern const struct breakdown data_source_by_snoop;
extern const struct breakdown data_source_by_tlb;

#endif
