/* Turns an instance's sites into what the judges need: which thread accessed which bytes. */
#include <string.h>

#include "collector/judge/judge.h"
#include "collector/sharing/instance.h"
#include "common/util/row_set_sort.h"

enum {
    BUSIEST_SITES = 64,
    NEARBY_CODE_BYTES = 512, /* stands in for a function where there are no symbols */
};

static uint64_t only_cpu(const struct site_thread_sum *site_thread)
{
    if (site_thread->cpus == 0) {
        return CPU_UNKNOWN;
    }
    bool several = site_thread->cpus & (site_thread->cpus - 1);
    return several ? CPU_SEVERAL
                   : site_thread->first_cpu + (uint64_t)__builtin_ctzll(site_thread->cpus) + 1;
}

/* Every CPU has an idle task with tid 0, and a recording may have no tids at all. */
static bool has_no_tid(const struct actor *actor)
{
    return actor->tid == 0 || actor->tid == UINT32_MAX;
}

static bool has_one_thread(const struct instance *instance)
{
    const struct site_thread_sum *first = instance->sites[0].by_thread;
    const struct site_sum *last_site = &instance->sites[instance->site_count - 1];
    const struct actor *actor = block_sums_actor(instance->sums, first);

    for (const struct site_thread_sum *site_thread = first;
         site_thread < last_site->by_thread + last_site->by_thread_count; site_thread++) {
        if (block_sums_actor(instance->sums, site_thread)->tid != actor->tid) {
            return false;
        }
    }
    return !has_no_tid(actor);
}

static bool add_sum(struct row_set *by_offset, const struct thread_offset_sum *more)
{
    struct thread_offset_sum *sum = row_set_upsert(by_offset, more);

    if (!sum) {
        return false;
    }
    sum->first_ns = sum->samples ? min_u64(sum->first_ns, more->first_ns) : more->first_ns;
    sum->last_ns = max_u64(sum->last_ns, more->last_ns);
    sum->cpu = judge_cpu_union(sum->cpu, more->cpu);
    sum->samples += more->samples;
    sum->writes += more->writes;
    sum->contended += more->contended;
    sum->leads_to_write |= more->leads_to_write;
    return true;
}

static uint64_t share_of(uint64_t total, uint64_t parts, uint64_t part)
{
    return total / parts + (part < total % parts);
}

/* A sum does not say how its samples fell on its CPUs, so they are dealt out evenly. */
static bool add_by_cpu(struct row_set *by_offset, const struct site_thread_sum *site_thread,
                       const struct thread_offset_sum *whole)
{
    uint64_t parts = (uint64_t)__builtin_popcountll(site_thread->cpus);
    uint64_t part = 0;

    for (uint64_t cpus = site_thread->cpus; cpus; cpus &= cpus - 1, part++) {
        struct thread_offset_sum sum = *whole;

        sum.cpu = site_thread->first_cpu + (uint64_t)__builtin_ctzll(cpus) + 1;
        sum.thread |= sum.cpu << 32;
        sum.samples = share_of(whole->samples, parts, part);
        sum.writes = share_of(whole->writes, parts, part);
        sum.contended = share_of(whole->contended, parts, part);
        if (!add_sum(by_offset, &sum)) {
            return false;
        }
    }
    return true;
}

static bool add_site(const struct instance *instance, const struct site_sum *site,
                     const struct memory_operand *operand, bool leads_to_write,
                     struct row_set *by_offset)
{
    for (size_t i = 0; i < site->by_thread_count; i++) {
        const struct site_thread_sum *site_thread = &site->by_thread[i];
        const struct actor *actor = block_sums_actor(instance->sums, site_thread);
        struct thread_offset_sum sum = {
            .thread = actor->tid,
            .offset = site_thread->offset,
            .width_bytes = operand->width_bytes,
            .cpu = only_cpu(site_thread),
            .samples = site_thread->samples,
            .writes = site_thread_sum_writes(site_thread, operand),
            .contended = access_counts_contended(&site_thread->counts) + site_thread->stalls,
            .first_ns = site_thread->first_ns,
            .last_ns = site_thread->last_ns,
            .leads_to_write = leads_to_write,
        };

        if (!(has_no_tid(actor) && site_thread->cpus ? add_by_cpu(by_offset, site_thread, &sum)
                                                     : add_sum(by_offset, &sum))) {
            return false;
        }
    }
    return true;
}

static bool is_written_by(const struct site_sum *site)
{
    for (size_t i = 0; i < site->by_thread_count; i++) {
        if (site->by_thread[i].writes) {
            return true;
        }
    }
    return false;
}

static bool in_one_function(const struct location *a, const struct location *b)
{
    uint64_t distance = max_u64(a->address, b->address) - min_u64(a->address, b->address);

    return a->object == b->object && a->symbol == b->symbol &&
           (a->symbol || distance < NEARBY_CODE_BYTES);
}

/* See thread_offset_sum.leads_to_write. Only the busiest sites are looked at, to keep this linear.
 */
static bool find_write_after(const struct instance *instance, const struct site_sum *site,
                             bool *found, struct error *error)
{
    const struct code *code = block_sums_code(instance->sums, site->earliest, error);

    if (!code) {
        return false;
    }
    struct location reader = code->location;
    for (size_t rank = 0; rank < min_u64(instance->site_count, BUSIEST_SITES); rank++) {
        const struct site_sum *other = instance_ranked_site(instance, rank);

        if (!is_written_by(other)) {
            continue;
        }
        if (other->offset == site->offset) {
            *found = false;
            return true;
        }
        code = block_sums_code(instance->sums, other->earliest, error);
        if (!code) {
            return false;
        }
        *found |= in_one_function(&reader, &code->location);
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
    const struct thread_offset_sum *sorted = (const struct thread_offset_sum *)by_offset->words;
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
        return !instance->data.writable;
    }
    /* A shared map may be writable in another process, and the kernel's maps do not say. */
    return mapping && !mapping->shared && !mapping->writable &&
           !block_is_kernel_address(mapping->start);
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
            !find_write_after(instance, site, &leads_to_write, error)) {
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
    const struct thread_offset_sum *sorted = row_set_at(by_offset, 0);
    if (block_sums_are_inferred(instance->sums)) {
        instance->judgement = judge_stalls(sorted, by_offset->count);
        return true;
    }
    return judge_measured(sorted, by_offset->count, is_read_only(instance), &instance->judgement,
                          error);
}
