#include "collector/sharing/counted_lines.h"

struct counted_samples {
    struct counted_kind kind;
    /* Values */
    uint64_t count;
};

struct row_set counted_lines_no_samples(void)
{
    return ROW_SET_OF(struct counted_samples, count);
}

bool counted_lines_count(struct row_set *samples, const struct counted_kind *kinds, size_t count,
                         struct error *error)
{
    uint32_t indexes[ROW_SET_BATCH];

    if (count && !row_set_upsert_batch(samples, kinds, samples->key_words, count, indexes)) {
        return failure_memory(error);
    }
    for (size_t i = 0; i < count; i++) {
        ((struct counted_samples *)samples->words)[indexes[i]].count++;
    }
    return true;
}

static bool add_to_line(struct worker *worker, enum line_span span, struct line_row line,
                        struct error *error)
{
    const struct collection *collection = worker->collection;

    line.kind = LINE_CODE;
    line.evidence = EVIDENCE_MEASURED;
    line.address = UINT64_MAX;
    line.line_bytes = (span == SPAN_DOUBLE ? 2 : 1) * (uint64_t)collection->info->line_bytes;
    line.judged.instances[JUDGED_TOO_FEW] = line.instances;
    line.judged.contended[JUDGED_TOO_FEW] = line.counts.contended;
    return !collection->wants_span[span] ||
           profile_add_row(worker->profile, line_span_table(TABLE_LINES, span), &line, NULL, error);
}

bool counted_lines_add_samples(struct worker *worker, const struct row_set *samples,
                               struct error *error)
{
    for (size_t i = 0; i < samples->count; i++) {
        const struct counted_samples *counted = row_set_at(samples, i);
        const struct c2c_counts one = c2c_counts_classify(counted->kind.data_src, true);
        struct line_row line = {.kernel = counted->kind.in_kernel};

        c2c_counts_add(&line.counts, &one, counted->count);
        if (!add_to_line(worker, SPAN_DOUBLE, line, error) ||
            (counted->kind.on_contended_line && !add_to_line(worker, SPAN_SINGLE, line, error))) {
            return false;
        }
    }
    return true;
}

bool counted_lines_add_blocks(struct worker *worker, const struct row_set *blocks,
                              struct error *error)
{
    uint64_t instances[2][SPAN_COUNT] = {0};

    for (size_t i = 0; i < blocks->count; i++) {
        const struct block_number *block = row_set_at(blocks, i);
        bool in_kernel = (block->key.address & BLOCK_MODE_MASK) == PERF_RECORD_MISC_KERNEL;

        instances[in_kernel][SPAN_SINGLE] += (uint64_t)__builtin_popcount(block->counted_lines);
        instances[in_kernel][SPAN_DOUBLE]++;
    }
    for (uint64_t in_kernel = 0; in_kernel < LENGTH_OF(instances); in_kernel++) {
        for (enum line_span span = 0; span < SPAN_COUNT; span++) {
            const struct line_row line = {.kernel = in_kernel,
                                          .instances = instances[in_kernel][span]};

            if (line.instances && !add_to_line(worker, span, line, error)) {
                return false;
            }
        }
    }
    return true;
}
