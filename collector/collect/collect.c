#include "collector/collect/collect.h"

#include <assert.h>
#include <string.h>

#include "collector/collect/hists.h"
#include "collector/collect/recording_rows.h"
#include "collector/collect/scan.h"
#include "collector/collect/service_totals.h"
#include "collector/sharing/explain.h"
#include "collector/sharing/line_services.h"

struct collector {
    struct symbol_cache *symbols;
    struct type_cache *types;
};

bool collector_new(const struct symbol_options *options, struct collector **collector,
                   struct error *error)
{
    struct collector *made = calloc(1, sizeof(*made));

    if (!made) {
        return failure_memory(error);
    }
    if (!symbol_cache_new(options, &made->symbols, error) || !type_cache_new(&made->types, error)) {
        collector_free(made);
        return false;
    }
    *collector = made;
    return true;
}

void collector_free(struct collector *collector)
{
    if (collector) {
        type_cache_free(collector->types);
        symbol_cache_free(collector->symbols);
        free(collector);
    }
}

static void collection_release(struct collection *collection)
{
    for (size_t i = 0; i < collection->worker_count; i++) {
        worker_release(&collection->workers[i]);
    }
    free(collection->workers);
    row_set_release(&collection->blocks);
    row_set_release(&collection->counted_blocks);
    free(collection->periods);
    filter_release(&collection->filter);
    resolver_free(collection->resolver);
    recorded_services_free(collection->services);
}

static bool start_workers(struct collection *collection, struct error *error)
{
    size_t chunk_count = recording_chunk_count(collection->recording);
    size_t count = min_u64(min_u64(collection->options->thread_count, WORKER_LIMIT), chunk_count);

    count = max_u64(count, 1);
    collection->workers = aligned_alloc(alignof(struct worker), count * sizeof(struct worker));
    if (!collection->workers) {
        return failure_memory(error);
    }
    memset(collection->workers, 0, count * sizeof(struct worker));
    collection->worker_count = count;
    for (size_t i = 0; i < count; i++) {
        if (!worker_init(&collection->workers[i], collection, error)) {
            return false;
        }
    }
    struct worker *first = &collection->workers[0];
    assert(first->profile->tables[TABLE_RECORDINGS].count == THIS_RECORDING);
    collection->wants_span[SPAN_SINGLE] = profile_has(first->profile, TABLE_LINES);
    collection->wants_span[SPAN_DOUBLE] = profile_has(first->profile, TABLE_DOUBLE_LINES);
    collection->step_count = chunk_count * (collection_wants_lines(collection) ? 3 : 1);
    return recording_rows_describe(collection, first->profile, first->events, error);
}

static bool add_lines(struct collection *collection, struct error *error)
{
    CLEANUP(gathered_release) struct gathered gathered = {0};

    return collection->blocks.count + collection->counted_blocks.count == 0 ||
           (gather_blocks(collection, &gathered, error) &&
            explain_blocks(collection, &gathered, error));
}

static bool unite_profiles(struct collection *collection, struct profile **profile,
                           struct error *error)
{
    struct worker *first = &collection->workers[0];

    /* The rows are about to be in memory twice, and only the first profile's index is needed. */
    for (size_t i = 0; i < collection->worker_count; i++) {
        worker_keep_only_profile(&collection->workers[i]);
        for (enum table_id table = 0; i > 0 && table < TABLE_COUNT; table++) {
            row_set_drop_index(&collection->workers[i].profile->tables[table]);
        }
    }
    for (size_t i = 1; i < collection->worker_count; i++) {
        if (!profile_merge_part(first->profile, collection->workers[i].profile, error)) {
            return false;
        }
        worker_release(&collection->workers[i]);
    }
    if (!service_totals_finish(first->profile, error) ||
        !line_services_finish(first->profile, error) || !profile_finish(first->profile, error) ||
        !hist_builder_complete(first->profile, collection->options, error)) {
        return false;
    }
    *profile = TAKE(first->profile);
    return true;
}

/* With a single "p", PEBS reports the instruction after the one that it sampled. */
static bool ip_skids(const struct recording_info *info)
{
    for (size_t i = 0; i < info->event_count; i++) {
        const struct recording_event *event = &info->events[i];

        if (event->sampler == SAMPLER_PEBS && event->precise_ip == 1) {
            return true;
        }
    }
    return false;
}

/* Leaves `*profile` alone if a binary changed meanwhile. */
static bool try_collecting(struct collector *collector, const struct recording *recording,
                           const struct collect_options *options, struct profile **profile,
                           struct error *error)
{
    CLEANUP(collection_release)
    struct collection collection = {
        .recording = recording,
        .info = recording_info(recording),
        .machine = recording_machine(recording),
        .options = options,
        .types = collector->types,
        .ip_skids = ip_skids(recording_info(recording)),
    };

    return filter_compile(&options->filter, recording, &collection.filter, error) &&
           resolver_new(collector->symbols, recording, &collection.resolver, error) &&
           recorded_services_new(recording, options->stamp.host, &collection.services, error) &&
           start_workers(&collection, error) && scan_samples(&collection, error) &&
           add_lines(&collection, error) && symbol_cache_check(collector->symbols, error) &&
           (resolver_withdraw_changed(collection.resolver) ||
            unite_profiles(&collection, profile, error));
}

bool collect_recording(struct collector *collector, const struct recording *recording,
                       const struct collect_options *options, struct profile **profile,
                       struct error *error)
{
    *profile = NULL;
    while (!*profile) {
        if (!try_collecting(collector, recording, options, profile, error)) {
            return false;
        }
    }
    return true;
}
