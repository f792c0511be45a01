#include "collector/sharing/explain.h"

#include <string.h>

#include "collector/judge/episodes.h"
#include "collector/sharing/line_rows.h"
#include "common/util/parallel.h"

/* The memory that a few hot lines needed is not held on to for the rest. */
enum {
    LARGE_PARTITION_SAMPLES = 200000
};

struct explainer {
    struct block_sums sums;
    struct line_writer writer;
    struct sample_partition partition;
    ARRAY_OF(const struct kept_sample *) by_block;
    size_t *ends; /* in `by_block`, for each block of the partition */
};

struct explanation {
    struct collection *collection;
    const struct gathered *gathered;
    size_t blocks_per_partition;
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
        free(explainer->ends);
    }
    free(explanation->explainers);
}

/* A counting sort, which keeps the order within each block. */
static bool group_by_block(const struct explanation *explanation, struct explainer *explainer)
{
    const struct kept_sample *const *samples = explainer->partition.samples.items;
    size_t count = explainer->partition.samples.count;
    uint32_t stride = (uint32_t)explanation->gathered->partition_count;
    size_t *ends = explainer->ends;
    size_t total = 0;

    if (!ARRAY_RESERVE(&explainer->by_block, count)) {
        return false;
    }
    memset(ends, 0, explanation->blocks_per_partition * sizeof(*ends));
    for (size_t i = 0; i < count; i++) {
        ends[samples[i]->block / stride]++;
    }
    for (size_t i = 0; i < explanation->blocks_per_partition; i++) {
        total += ends[i];
        ends[i] = total - ends[i];
    }
    for (size_t i = 0; i < count; i++) {
        explainer->by_block.items[ends[samples[i]->block / stride]++] = samples[i];
    }
    return true;
}

/* Keeps, at the front of `samples`, those of an inferred block that fell in episodes of contention.
 */
static bool keep_contended_stalls(const struct gathered *gathered, uint64_t line_bytes,
                                  const struct kept_sample **samples, size_t *count,
                                  struct error *error)
{
    size_t total = *count;
    AUTO_FREE struct timer_stall *stalls = array_new(total, sizeof(*stalls));

    if (!stalls) {
        return failure_memory(error);
    }
    for (size_t i = 0; i < total; i++) {
        const struct kept_sample *sample = samples[i];
        uint32_t cpu = gathered->contexts[sample->context].cpu;

        stalls[i] = (struct timer_stall){
            .sample = sample,
            .line = sample->address & line_bytes,
            .time_ns = sample->time_ns,
            .period_ns = sample->period,
            .tid = gathered_actor_of(gathered, sample)->tid,
            .ip = sample->ip,
            .address = sample->address,
            .cpu = cpu == SAMPLE_NO_CPU ? CPU_UNKNOWN : cpu + 1,
            .writes = sample->inferred.writes,
        };
    }
    episodes_mark(stalls, total);
    *count = 0;
    for (size_t i = 0; i < total; i++) {
        if (stalls[i].in_episode) {
            samples[(*count)++] = stalls[i].sample;
        }
    }
    return true;
}

static bool explain_block(struct explainer *explainer, uint64_t number,
                          const struct kept_sample **samples, size_t count, struct error *error)
{
    struct block_sums *sums = &explainer->sums;
    const struct collection *collection = sums->worker->collection;
    const struct block *block = row_set_at(&collection->blocks, number);

    if (block->key.address & BLOCK_INFERRED &&
        !keep_contended_stalls(sums->gathered, collection->info->line_bytes, samples, &count,
                               error)) {
        return false;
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

        if (count &&
            !explain_block(explainer, block, explainer->by_block.items + start, count, error)) {
            return false;
        }
    }
    if (start > LARGE_PARTITION_SAMPLES) {
        explainer_shrink(explainer);
    }
    size_t chunks = recording_chunk_count(explanation->collection->recording);
    collection_advance(explanation->collection, chunks / explanation->gathered->partition_count);
    return true;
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
        line_writer_init(&explainer->writer, profile_text(first, recording->host));
        explainer->ends = array_new(explanation.blocks_per_partition, sizeof(*explainer->ends));
        if (!explainer->ends) {
            return failure_memory(error);
        }
    }
    return parallel_run(collection->worker_count, gathered->partition_count, explain_partition,
                        &explanation, error);
}
