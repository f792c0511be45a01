/* Turns an instance's sites into what the judges need: which thread accessed which bytes. */
#include <string.h>

#include "collector/judge/judge.h"
#include "collector/sharing/leading_reads.h"
#include "collector/sharing/pooled_hints.h"
#include "collector/sharing/tasks.h"
#include "common/util/row_set_sort.h"

enum {
    NO_BYTES_OFFSET = 1 << 20, /* outside any line, for an access that needs no data */
};

static uint64_t only_cpu(const struct site_thread_sum *sum)
{
    if (sum->cpus == 0) {
        return CPU_UNKNOWN;
    }
    bool several = sum->cpus & (sum->cpus - 1);
    return several ? CPU_SEVERAL : sum->first_cpu + (uint64_t)__builtin_ctzll(sum->cpus) + 1;
}

/* Every CPU has an idle task with tid 0, and a recording may have no tids at all. */
static bool has_no_tid(const struct actor *actor)
{
    return actor_identity(actor) == 0 || actor_identity(actor) == UINT32_MAX;
}

static bool has_one_thread(const struct instance *instance)
{
    const struct site_thread_sum *first = instance->sites[0].by_thread;
    const struct site_sum *last_site = &instance->sites[instance->site_count - 1];
    const struct actor *actor = block_sums_actor(instance->sums, first);

    for (const struct site_thread_sum *sum = first;
         sum < last_site->by_thread + last_site->by_thread_count; sum++) {
        if (actor_identity(block_sums_actor(instance->sums, sum)) != actor_identity(actor)) {
            return false;
        }
    }
    return !has_no_tid(actor);
}

static bool add_sum(struct row_set *by_offset, const struct thread_offset_sum *more)
{
    struct thread_offset_sum *total = row_set_upsert(by_offset, more);

    if (!total) {
        return false;
    }
    total->first_ns = total->samples ? min_u64(total->first_ns, more->first_ns) : more->first_ns;
    total->last_ns = max_u64(total->last_ns, more->last_ns);
    total->cpu = judge_cpu_union(total->cpu, more->cpu);
    total->samples += more->samples;
    total->writes += more->writes;
    total->contended += more->contended;
    total->implied += more->implied;
    total->companions += more->companions;
    total->leads_to_write |= more->leads_to_write;
    total->is_loaded |= more->is_loaded;
    total->plain_stores += more->plain_stores;
    return true;
}

static uint64_t share_of(uint64_t total, uint64_t parts, uint64_t part)
{
    return total / parts + (part < total % parts);
}

/* A sum does not say how its samples fell on its CPUs, so they are dealt out evenly. */
static bool add_by_cpu(struct row_set *by_offset, const struct site_thread_sum *sum,
                       const struct thread_offset_sum *whole)
{
    uint64_t parts = (uint64_t)__builtin_popcountll(sum->cpus);
    uint64_t part = 0;

    for (uint64_t cpus = sum->cpus; cpus; cpus &= cpus - 1, part++) {
        struct thread_offset_sum total = *whole;

        total.cpu = sum->first_cpu + (uint64_t)__builtin_ctzll(cpus) + 1;
        total.thread |= total.cpu << 32;
        total.samples = share_of(whole->samples, parts, part);
        total.writes = share_of(whole->writes, parts, part);
        total.contended = share_of(whole->contended, parts, part);
        total.plain_stores = share_of(whole->plain_stores, parts, part);
        total.implied = share_of(whole->implied, parts, part);
        total.companions = share_of(whole->companions, parts, part);
        if (!add_sum(by_offset, &total)) {
            return false;
        }
    }
    return true;
}

/* Without the binary, a write that is no store shows it: that is a locked load. */
static bool site_is_atomic(const struct site_sum *site, const struct memory_operand *operand)
{
    bool is_atomic = operand->atomic;

    for (size_t i = 0; i < site->by_thread_count; i++) {
        is_atomic |= site->by_thread[i].writes > site->by_thread[i].counts.stores;
    }
    return is_atomic;
}

static bool add_site(const struct instance *instance, const struct site_sum *site,
                     const struct memory_operand *operand, bool leads_to_write,
                     struct row_set *by_offset)
{
    bool is_atomic = site_is_atomic(site, operand);

    for (size_t i = 0; i < site->by_thread_count; i++) {
        const struct site_thread_sum *sum = &site->by_thread[i];
        const struct actor *actor = block_sums_actor(instance->sums, sum);
        struct thread_offset_sum total = {
            .thread = actor_identity(actor),
            .offset = operand->only_probes ? NO_BYTES_OFFSET : sum->offset,
            .width_bytes = operand->width_bytes,
            .cpu = only_cpu(sum),
            .samples = sum->samples,
            .writes = site_thread_sum_writes(sum, operand),
            .contended = access_counts_contended(&sum->counts) + sum->stalls,
            .implied = block_sums_are_inferred(instance->sums) ? sum->samples - sum->stalls : 0,
            .companions = sum->companions,
            .first_ns = sum->first_ns,
            .last_ns = sum->last_ns,
            .leads_to_write = leads_to_write,
            .is_loaded = sum->reads || operand->reads,
            .plain_stores = is_atomic ? 0 : sum->counts.stores,
        };

        if (!(has_no_tid(actor) && sum->cpus ? add_by_cpu(by_offset, sum, &total)
                                             : add_sum(by_offset, &total))) {
            return false;
        }
    }
    return true;
}

static int compare_by_samples(const void *left, const void *right)
{
    const struct thread_offset_sum *a = left;
    const struct thread_offset_sum *b = right;

    return a->samples != b->samples ? compare_u64(b->samples, a->samples)
                                    : memcmp(a, b, sizeof(*a));
}

static uint64_t count_threads(const struct row_set *by_offset)
{
    const struct thread_offset_sum *sorted = row_set_at(by_offset, 0);
    uint64_t count = 0;

    for (size_t i = 0; i < by_offset->count; i++) {
        count += i == 0 || sorted[i - 1].thread != sorted[i].thread;
    }
    return count;
}

static bool is_read_only(const struct instance *instance)
{
    const struct mapping *mapping = instance->mapping;

    if (instance->data.image) {
        return !instance->data_is_writable;
    }
    /* A shared map may be writable in another process, and the kernel's maps do not say. */
    return mapping && !mapping->shared && !mapping->writable &&
           !block_is_kernel_address(mapping->start);
}

/* The ratio of their mean periods, in the block. */
static double loads_per_store(const struct instance *instance)
{
    const struct block_sums *sums = instance->sums;
    const struct c2c_counts *counts = &sums->extents[WHOLE_BLOCK].counts;

    if (!counts->stores || !sums->contended_periods) {
        return 0;
    }
    return (double)sums->store_periods / (double)counts->stores * (double)counts->contended /
           (double)sums->contended_periods;
}

/* NULL unless the line is judged with the others of its instructions. */
static const struct pooled_judgement *pooled_judgement_of(const struct instance *instance)
{
    const struct pooled_judgement *pooled = &instance->sums->pooled[instance->half];

    if (instance->span == SPAN_DOUBLE && !instance->sums->extents[0].stalls) {
        pooled++;
    }
    return block_sums_are_inferred(instance->sums) && pooled->applies ? pooled : NULL;
}

bool instance_judge(struct instance *instance, struct row_set *by_offset, struct error *error)
{
    /* Widths only matter between threads, and decoding instructions is the dearest step here. */
    bool alone = has_one_thread(instance);

    row_set_clear(by_offset);
    for (size_t i = 0; i < instance->site_count; i++) {
        const struct site_sum *site = &instance->sites[i];
        struct memory_operand operand = {0};
        bool leads_to_write = false;

        if (!alone && !block_sums_operand(instance->sums, site->earliest, &operand, error)) {
            return false;
        }
        if (!alone && site->contended &&
            !leading_reads_check(instance, site, &operand, &leads_to_write, error)) {
            return false;
        }
        if (!add_site(instance, site, &operand, leads_to_write, by_offset)) {
            return failure_memory(error);
        }
    }
    if (!row_set_sort(by_offset, 0, by_offset->count, NULL)) {
        return failure_memory(error);
    }
    instance->thread_count = count_threads(by_offset);
    if (by_offset->count > JUDGE_SUM_LIMIT) {
        qsort(by_offset->words, by_offset->count, sizeof(struct thread_offset_sum),
              compare_by_samples);
        by_offset->count = JUDGE_SUM_LIMIT;
        if (!row_set_sort(by_offset, 0, by_offset->count, NULL)) {
            return failure_memory(error);
        }
    }
    struct thread_offset_sum *sorted = row_set_at(by_offset, 0);
    const struct pooled_judgement *pooled = pooled_judgement_of(instance);
    if (pooled) {
        instance->judgement = pooled->judgement;
        return true;
    }
    if (block_sums_are_inferred(instance->sums)) {
        instance->judgement = judge_stalls(sorted, by_offset->count);
    } else {
        double ratio = loads_per_store(instance);

        judge_mark_needed(sorted, by_offset->count, ratio);
        if (!judge_measured(sorted, by_offset->count, ratio, is_read_only(instance),
                            &instance->judgement, error)) {
            return false;
        }
    }
    pooled_hints_review(instance);
    return tasks_review_judgement(instance, error);
}
