#include "collector/sharing/explain.h"

#include <string.h>

#include "collector/sharing/contended_stalls.h"
#include "collector/sharing/line_rows.h"
#include "collector/sharing/pooled_hints.h"
#include "common/util/parallel.h"

/* The memory that a few hot lines needed is not held on to for the rest. */
enum {
    LARGE_PARTITION_SAMPLES = 200000
};

struct explainer {
    struct block_sums sums;
    struct line_writer writer;
    struct stall_pool pool; /* of these two, the first explainer's ends up with all */
    struct hint_pool hints;
    struct sample_partition partition;
    ARRAY_OF(const struct kept_sample *) by_block;
    size_t *ends; /* in `by_block`, for each block of the partition */
};

struct explanation {
    struct collection *collection;
    const struct gathered *gathered;
    size_t blocks_per_partition;
    bool is_pooling; /* the pass that comes first */
    struct explainer *explainers;
};

/* Frees what grows with a partition. The explainer can be used again. */
static void explainer_shrink(struct explainer *explainer)
{
    block_sums_release(&explainer->sums);
    sample_partition_release(&explainer->partition);
    free(TAKE(explainer->by_block.items));
    explainer->by_block.capacity = 0;
}

static void explanation_release(struct explanation *explanation)
{
    for (size_t i = 0; explanation->explainers && i < explanation->collection->worker_count; i++) {
        struct explainer *explainer = &explanation->explainers[i];

        explainer_shrink(explainer);
        line_writer_release(&explainer->writer);
        stall_pool_release(&explainer->pool);
        hint_pool_release(&explainer->hints);
        free(explainer->ends);
    }
    free(explanation->explainers);
}

/* A counting sort, which keeps the order within each block. */
static bool group_by_block(const struct explanation *explanation, struct explainer *explainer)
{
    const struct kept_sample *const *samples = explainer->partition.samples.items;
    const uint32_t *blocks = explainer->partition.blocks.items;
    size_t count = explainer->partition.samples.count;
    uint32_t stride = (uint32_t)explanation->gathered->partition_count;
    size_t *ends = explainer->ends;
    size_t total = 0;

    if (!ARRAY_RESERVE(&explainer->by_block, count)) {
        return false;
    }
    memset(ends, 0, explanation->blocks_per_partition * sizeof(*ends));
    for (size_t i = 0; i < count; i++) {
        ends[blocks[i] / stride]++;
    }
    for (size_t i = 0; i < explanation->blocks_per_partition; i++) {
        total += ends[i];
        ends[i] = total - ends[i];
    }
    for (size_t i = 0; i < count; i++) {
        explainer->by_block.items[ends[blocks[i] / stride]++] = samples[i];
    }
    return true;
}

static bool explain_block(const struct explanation *explanation, struct explainer *explainer,
                          uint64_t number, const struct kept_sample **samples, size_t count,
                          struct error *error)
{
    struct block_sums *sums = &explainer->sums;
    const struct block *block = row_set_at(&explanation->collection->blocks, number);

    if (block->key.address & BLOCK_INFERRED) {
        if (explanation->is_pooling) {
            return contended_stalls_pool(sums, &explainer->pool, samples, count, error);
        }
        if (!contended_stalls_keep(sums, &explanation->explainers[0].pool, samples, &count,
                                   error)) {
            return false;
        }
    } else if (explanation->is_pooling) {
        return pooled_hints_add(sums, &explainer->hints, samples, count, error);
    }
    return !count || (block_sums_load(sums, number, samples, count, error) &&
                      line_writer_add_block(&explainer->writer, sums, error));
}

static bool explain_partition(void *context, size_t worker, size_t number, struct error *error)
{
    const struct explanation *explanation = context;
    struct explainer *explainer = &explanation->explainers[worker];
    size_t start = 0;

    if (!sample_store_load(explanation->gathered->store, number, &explainer->partition, error)) {
        return false;
    }
    if (!group_by_block(explanation, explainer)) {
        return failure_memory(error);
    }
    for (size_t i = 0; i < explanation->blocks_per_partition; start = explainer->ends[i++]) {
        size_t count = explainer->ends[i] - start;
        uint64_t block = i * explanation->gathered->partition_count + number;

        if (count && !explain_block(explanation, explainer, block,
                                    explainer->by_block.items + start, count, error)) {
            return false;
        }
    }
    if (start > LARGE_PARTITION_SAMPLES) {
        explainer_shrink(explainer);
    }
    if (!explanation->is_pooling) {
        size_t chunks = recording_chunk_count(explanation->collection->recording);

        collection_advance(explanation->collection,
                           chunks / explanation->gathered->partition_count);
    }
    return true;
}

static bool visit_partitions(struct explanation *explanation, struct error *error)
{
    return parallel_run(explanation->collection->worker_count,
                        explanation->gathered->partition_count, explain_partition, explanation,
                        error);
}

static bool pool_evidence(struct explanation *explanation, struct error *error)
{
    struct hint_pool *hints = &explanation->explainers[0].hints;
    struct stall_pool *pool = &explanation->explainers[0].pool;

    explanation->is_pooling = true;
    if (!visit_partitions(explanation, error)) {
        return false;
    }
    explanation->is_pooling = false;
    for (size_t i = 1; i < explanation->collection->worker_count; i++) {
        if (!stall_pool_absorb(pool, &explanation->explainers[i].pool, error) ||
            !hint_pool_absorb(hints, &explanation->explainers[i].hints, error)) {
            return false;
        }
    }
    stall_pool_conclude(pool);
    return hint_pool_conclude(hints, error);
}

static bool add_field_use(struct explanation *explanation, struct error *error)
{
    struct conflict_writer *first = &explanation->explainers[0].writer.conflicts;

    for (size_t i = 0; i < explanation->collection->worker_count; i++) {
        struct explainer *explainer = &explanation->explainers[i];

        explainer_shrink(explainer);
        if (i > 0 &&
            !field_use_absorb(&first->objects, &explainer->writer.conflicts.objects, error)) {
            return false;
        }
    }
    return field_use_add(explanation->collection, explanation->gathered, &first->objects,
                         &first->types, error);
}

bool explain_blocks(struct collection *collection, const struct gathered *gathered,
                    struct error *error)
{
    CLEANUP(explanation_release)
    struct explanation explanation = {
        .collection = collection,
        .gathered = gathered,
        .blocks_per_partition = collection->blocks.count / gathered->partition_count + 1,
        .explainers = array_new(collection->worker_count, sizeof(struct explainer)),
    };
    const struct profile *first = collection->workers[0].profile;
    const struct recording_row *recording = profile_row(first, TABLE_RECORDINGS, THIS_RECORDING);

    if (!explanation.explainers) {
        return failure_memory(error);
    }
    for (size_t i = 0; i < collection->worker_count; i++) {
        struct explainer *explainer = &explanation.explainers[i];

        block_sums_init(&explainer->sums, &collection->workers[i], gathered);
        stall_pool_init(&explainer->pool);
        hint_pool_init(&explainer->hints);
        explainer->sums.hints = &explanation.explainers[0].hints;
        line_writer_init(&explainer->writer, collection->workers[i].profile,
                         profile_text(first, recording->host));
        explainer->ends = array_new(explanation.blocks_per_partition, sizeof(*explainer->ends));
        if (!explainer->ends) {
            return failure_memory(error);
        }
    }
    return pool_evidence(&explanation, error) && visit_partitions(&explanation, error) &&
           add_field_use(&explanation, error);
}
