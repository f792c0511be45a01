/* A recording has few distinct data sources, so each is classified once. */
#ifndef COLLECTOR_COLLECT_SOURCE_CLASSES_H
#define COLLECTOR_COLLECT_SOURCE_CLASSES_H

#include "common/profile/counters.h"

enum {
    SOURCE_CLASS_SLOTS = 128
};

struct source_class {
    uint64_t key;
    uint64_t samples; /* the caller's to count; see source_classes_total */
    struct c2c_counts counts;
};

/* Starts zeroed. */
struct source_classes {
    struct source_class slots[SOURCE_CLASS_SLOTS];
    struct c2c_counts evicted;
};

/* Borrowed until the next call. */
static inline struct source_class *source_class_of(struct source_classes *classes,
                                                   uint64_t data_src, bool has_address)
{
    /* The top bits of data_src are reserved. A key is odd, so it matches no empty slot. */
    uint64_t key = data_src << 2 | (uint64_t)has_address << 1 | 1;
    struct source_class *class = &classes->slots[(key * 0x9e3779b97f4a7c15) >> 57];

    if (class->key != key) {
        c2c_counts_add(&classes->evicted, &class->counts, class->samples);
        *class =
            (struct source_class){.key = key, .counts = c2c_counts_classify(data_src, has_address)};
    }
    return class;
}

/* The counters of all samples so far. */
static inline struct c2c_counts source_classes_total(const struct source_classes *classes)
{
    struct c2c_counts total = classes->evicted;

    for (size_t i = 0; i < SOURCE_CLASS_SLOTS; i++) {
        c2c_counts_add(&total, &classes->slots[i].counts, classes->slots[i].samples);
    }
    return total;
}

#endif
