/*
 * The state of one recording on its way to a profile. collect.c runs the steps:
 *
 *   scan     every sample: totals, hists, and which blocks are contended     scan.c
 *   gather   every sample again: keep those that touch a contended block     sharing/gather.c
 *   explain  one block at a time: judge, name and write rows                 sharing/explain.c
 *   then     the use of all the fields of the objects in those blocks        layouts/field_use.c
 *
 * Each step is shared among workers. A worker writes to a profile of its own, and these are merged
 * at the end, so nothing that is stored may depend on which worker saw what, or on a worker's ids.
 */
#ifndef COLLECTOR_COLLECT_COLLECTION_H
#define COLLECTOR_COLLECT_COLLECTION_H

#include <stdatomic.h>

#include "collector/collect/collect.h"
#include "collector/collect/outliers.h"
#include "collector/services/recorded_services.h"
#include "collector/symbols/resolver.h"
#include "collector/types/types.h"

/* The recording's row in every worker's profile. */
#define THIS_RECORDING ((row_id)1)

/* More workers than this on one recording cost memory and gain little. */
enum {
    WORKER_LIMIT = 16
};

struct collection {
    const struct recording *recording;
    const struct recording_info *info;
    const struct machine *machine;
    const struct collect_options *options;
    struct resolver *resolver;          /* owned */
    struct recorded_services *services; /* owned */
    struct type_cache *types;
    struct compiled_filter filter;

    struct worker *workers; /* owned */
    size_t worker_count;

    bool ip_skids; /* a sample's instruction is a neighbour of the access, and says nothing of it */
    bool wants_span[SPAN_COUNT];

    /* Once the scan is over */
    struct row_set blocks;         /* struct block: the contended ones, in perf's order */
    struct row_set counted_blocks; /* struct block_number: those that are only counted */
    struct time_range times;       /* of the samples, but for a wild one */
    struct usual_period *periods;  /* owned: for each event */
    uint64_t timer_period_ns;      /* the mean; 0 if no timer ran */

    atomic_size_t steps_done;
    size_t step_count;
};

static inline bool collection_wants_lines(const struct collection *collection)
{
    return collection->wants_span[SPAN_SINGLE] || collection->wants_span[SPAN_DOUBLE];
}

/* What a sample weighs in a line's cost. */
static inline uint64_t collection_period_of(const struct collection *collection,
                                            const struct sample *sample)
{
    struct usual_period usual = collection->periods[sample->event];

    return (sample->period > usual.limit ? usual.mean : sample->period) *
           collection->info->events[sample->event].period_scale;
}

/* The CPU time that so many timer samples stand for. */
static inline uint64_t collection_timer_ns(const struct collection *collection, uint64_t samples)
{
    uint64_t time_ns;

    return __builtin_mul_overflow(samples, collection->timer_period_ns, &time_ns) ? UINT64_MAX
                                                                                  : time_ns;
}

/* Counts work for the progress bar. A pass over one chunk is one step. */
static inline void collection_advance(struct collection *collection, size_t steps)
{
    const struct collect_options *options = collection->options;
    size_t done = atomic_fetch_add(&collection->steps_done, steps) + steps;

    if (options->on_progress) {
        options->on_progress(options->progress_context,
                             (double)done / (double)max_u64(done + 1, collection->step_count));
    }
}

#endif
