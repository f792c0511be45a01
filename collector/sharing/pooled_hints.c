#include "collector/sharing/pooled_hints.h"

bool pooled_hints_add(struct block_sums *sums, struct hint_pool *pool,
                      const struct kept_sample *const *samples, size_t count, struct error *error)
{
    const struct collection *collection = sums->worker->collection;
    uint64_t line_bytes = collection->info->line_bytes;
    struct sampled_access lines[WHOLE_BLOCK][HINT_POOL_LINE_SAMPLES];
    size_t counts[WHOLE_BLOCK] = {0};

    if (count < 2 || count > HINT_POOL_LINE_SAMPLES) {
        return true;
    }
    const struct block *block = row_set_at(&collection->blocks, samples[0]->block);

    for (size_t i = 0; i < count; i++) {
        const struct kept_sample *sample = samples[i];
        const struct c2c_counts *kind =
            &source_class_of(&sums->classes, sample->data_src, true)->counts;
        size_t half = (sample->address & line_bytes) != 0;

        lines[half][counts[half]++] = (struct sampled_access){
            .ip = sample->ip,
            .thread = actor_identity(gathered_actor_of(sums->gathered, sample)),
            .offset = (uint32_t)(sample->address & (line_bytes - 1)),
            .contended = kind->contended != 0,
            .writes = block_sums_sample_writes(sample, kind),
        };
    }
    return hint_pool_add_line(pool, block->key.owner, lines[0], counts[0], error) &&
           hint_pool_add_line(pool, block->key.owner, lines[1], counts[1], error);
}

void pooled_hints_review(struct instance *instance)
{
    const struct block_sums *sums = instance->sums;
    uint64_t contended = 0;
    uint64_t needed = 0;

    if (instance->judgement != JUDGED_HINTS_FALSE) {
        return;
    }
    for (size_t i = 0; i < instance->site_count; i++) {
        const struct site_sum *site = &instance->sites[i];

        contended += site->contended;
        if (hint_pool_load_needs_line(sums->hints, sums->block->key.owner, site->earliest->ip)) {
            needed += site->contended;
        }
    }
    instance->judgement = 2 * needed > contended ? JUDGED_HINTS_TRUE : JUDGED_HINTS_FALSE;
}
