/* Adds samples to a worker's hists and their latency histograms. */
#ifndef COLLECTOR_COLLECT_HISTS_H
#define COLLECTOR_COLLECT_HISTS_H

#include "collector/collect/code.h"

/* What a range of data addresses in one map resolved to. */
struct data_region {
    const struct mapping *mapping;
    space_id space;
    uint64_t start;
    uint64_t size;
    struct location location;
    uint64_t to_image; /* added to an address, gives the one in `location`'s image */
    string_id object;
    string_id symbol;
};

struct hist_builder {
    struct worker *worker;
    struct cache regions; /* struct data_region */
    struct data_region loaded;
};

/* Makes the worker's hists narrow if none of its samples' optional keys can differ. */
MUST_CHECK bool hist_builder_init(struct hist_builder *builder, struct worker *worker,
                                  struct error *error);
void hist_builder_release(struct hist_builder *builder);

/* For each sample, `codes` has its index in the worker's, and `data` its data's map or NULL. */
MUST_CHECK bool hist_builder_add(struct hist_builder *builder, const struct sample_batch *batch,
                                 const uint32_t *codes, const struct mapping *const *data,
                                 struct error *error);

/* Gives the hists of the finished profile the form that the options ask for. */
MUST_CHECK bool hist_builder_complete(struct profile *profile,
                                      const struct collect_options *options, struct error *error);

#endif
