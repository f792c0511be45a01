#include "collector/sharing/contended_stalls.h"

/* The block's samples, sorted and marked by episodes_mark. The caller frees them. */
static struct timer_stall *mark_stalls(const struct block_sums *sums,
                                       const struct kept_sample **samples, size_t count)
{
    const struct collection *collection = sums->worker->collection;
    const struct block *block = row_set_at(&collection->blocks, samples[0]->block);
    uint64_t line_bytes = collection->info->line_bytes;
    struct timer_stall *stalls = array_new(count, sizeof(*stalls));

    if (!stalls) {
        return NULL;
    }
    for (size_t i = 0; i < count; i++) {
        const struct kept_sample *sample = samples[i];
        const struct actor *actor = gathered_actor_of(sums->gathered, sample);
        uint32_t cpu = sums->gathered->contexts[sample->context].cpu;

        stalls[i] = (struct timer_stall){
            .sample = sample,
            .line = (sample->address & line_bytes) != 0,
            .time_ns = sample->time_ns,
            .period_ns = sample->period,
            .tid = actor_identity(actor),
            .site = {.space = block->key.owner,
                     .ip = sample->ip,
                     .caller = actor->callers.addresses[0]},
            .offset = (uint32_t)(sample->address & (line_bytes - 1)),
            .width_bytes = sample->inferred.width_bytes,
            .cpu = cpu == SAMPLE_NO_CPU ? CPU_UNKNOWN : cpu + 1,
            .writes = sample->inferred.writes,
            .atomic = sample->inferred.atomic,
            .implied = sample->inference != INFERRED_STALL,
        };
    }
    episodes_mark(stalls, count);
    return stalls;
}

bool contended_stalls_pool(const struct block_sums *sums, struct stall_pool *pool,
                           const struct kept_sample **samples, size_t count, struct error *error)
{
    AUTO_FREE struct timer_stall *stalls = mark_stalls(sums, samples, count);

    if (!stalls) {
        return failure_memory(error);
    }
    for (size_t start = 0, length; start < count; start += length) {
        length = episodes_line_length(stalls + start, count - start);
        if (!stall_pool_add_line(pool, stalls + start, length, error)) {
            return false;
        }
    }
    return true;
}

bool contended_stalls_keep(struct block_sums *sums, const struct stall_pool *pool,
                           const struct kept_sample **samples, size_t *count, struct error *error)
{
    size_t total = *count;
    AUTO_FREE struct timer_stall *stalls = mark_stalls(sums, samples, total);

    if (!stalls) {
        return failure_memory(error);
    }
    sums->pooled[0].applies = false;
    sums->pooled[1].applies = false;
    for (size_t start = 0, length; start < total; start += length) {
        struct pooled_judgement *pooled = &sums->pooled[stalls[start].line];

        length = episodes_line_length(stalls + start, total - start);
        pooled->applies = stall_pool_judge_line(pool, stalls + start, length, &pooled->judgement);
    }
    *count = 0;
    for (size_t i = 0; i < total; i++) {
        if (stalls[i].in_episode) {
            samples[(*count)++] = stalls[i].sample;
        }
    }
    return true;
}
