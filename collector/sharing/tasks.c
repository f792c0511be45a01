#include "collector/sharing/tasks.h"

#include "collector/code/decode.h"
#include "collector/judge/turns.h"
#include "collector/stalls/expression.h"

enum {
    /* A line with more samples is reviewed on about this many, from several stretches of time. */
    REVIEWED_SAMPLES = 4096,
    REVIEWED_STRETCHES = 8,
    FEWEST_REVIEWED = 32,
};

#define TASK_MARK (UINT64_C(1) << 63)

static const struct architecture *convention_with_tasks(const struct location *code)
{
    const struct architecture *convention =
        code->image ? decode_architecture_at(code->image, code->address) : NULL;

    return convention && convention->task_pointer != NO_REGISTER ? convention : NULL;
}

bool tasks_of_sample(struct worker *worker, const struct sample *sample, space_id space,
                     uint64_t *task, struct error *error)
{
    uint64_t mask = worker->collection->info->events[sample->event].user_register_mask;

    *task = 0;
    if (sample->mode != PERF_RECORD_MISC_USER || !sample->user_registers) {
        return true;
    }
    const struct code *code =
        code_at(worker, sample->mode, space, sample->ip, sample->time_ns, error);
    const struct architecture *convention = code ? convention_with_tasks(&code->location) : NULL;
    uint64_t bit =
        convention ? UINT64_C(1) << expression_perf_register(convention, convention->task_pointer)
                   : 0;

    if (mask & bit) {
        *task = sample->user_registers[__builtin_popcountll(mask & (bit - 1))] | TASK_MARK;
    }
    return code != NULL;
}

/* Going by the busiest site: by its code, or by the name of its thread. */
static bool find_hidden_tasks(const struct instance *instance, bool *runs_tasks,
                              struct error *error)
{
    const struct site_thread_sum *sum = instance_ranked_site(instance, 0)->earliest;
    const struct actor *actor = block_sums_actor(instance->sums, sum);
    const struct code *code = block_sums_code(instance->sums, sum, error);

    *runs_tasks =
        code && !actor->task &&
        (convention_with_tasks(&code->location) || library_has(LIBRARY_THREAD, actor->name));
    return code != NULL;
}

typedef ARRAY_OF(struct timed_access) access_list;

static bool list_accesses(const struct instance *instance, access_list *accesses)
{
    const struct block_sums *sums = instance->sums;
    uint64_t block_mask = 2 * instance->worker->collection->info->line_bytes - 1;
    uint64_t first_ns = instance->extent->first->time_ns;
    uint64_t last_ns = first_ns;
    uint64_t samples = 0;

    for (const struct site_sum *site = instance->sites;
         site < instance->sites + instance->site_count; site++) {
        samples += site->samples;
        for (size_t i = 0; i < site->by_thread_count; i++) {
            last_ns = max_u64(last_ns, site->by_thread[i].last_ns);
        }
    }
    uint64_t stretch_ns = (last_ns - first_ns) / REVIEWED_STRETCHES + 1;
    uint128 reviewed_ns = (uint128)stretch_ns * REVIEWED_SAMPLES / max_u64(samples, 1);

    for (size_t i = 0; i < sums->sample_count; i++) {
        const struct kept_sample *sample = sums->samples[i];
        uint64_t offset = (sample->address & block_mask) - instance->start;

        if (offset >= instance->bytes || (sample->time_ns - first_ns) % stretch_ns > reviewed_ns ||
            (block_sums_are_inferred(sums) && sample->inference != INFERRED_STALL)) {
            continue;
        }
        uint32_t cpu = sums->gathered->contexts[sample->context].cpu;
        struct timed_access access = {
            .time_ns = sample->time_ns,
            .thread = actor_identity(gathered_actor_of(sums->gathered, sample)),
            .offset = (uint32_t)offset,
            .cpu = cpu == SAMPLE_NO_CPU ? CPU_UNKNOWN : cpu + 1,
        };
        if (!ARRAY_PUSH(accesses, access)) {
            return false;
        }
    }
    return true;
}

bool tasks_review_judgement(struct instance *instance, struct error *error)
{
    AUTO_ARRAY access_list accesses = {0};
    enum judgement judgement = instance->judgement;
    bool runs_tasks;

    if (judgement != JUDGED_TRUE && judgement != JUDGED_MIXED && judgement != JUDGED_HINTS_TRUE) {
        return true;
    }
    if (!find_hidden_tasks(instance, &runs_tasks, error)) {
        return false;
    }
    bool one_offset = instance->sites[0].offset == instance->sites[instance->site_count - 1].offset;
    if (!runs_tasks && (one_offset || instance->sums->sample_count < FEWEST_REVIEWED)) {
        return true;
    }
    if (!list_accesses(instance, &accesses)) {
        return failure_memory(error);
    }
    instance->judgement = turns_review(judgement, accesses.items, accesses.count, runs_tasks);
    return true;
}
