/* Turns an instance's uses into what the judge needs: which thread touched which bytes. */
#include <string.h>

#include "collector/sharing/inferred.h"
#include "collector/sharing/instance.h"
#include "common/util/row_set_sort.h"

enum {
    BUSIEST_SITES = 64,
    NEARBY_CODE_BYTES = 512, /* stands in for a function where there are no symbols */
};

static uint64_t only_cpu(const struct use *use)
{
    if (use->cpus == 0) {
        return CPU_UNKNOWN;
    }
    bool several = use->cpus & (use->cpus - 1);
    return several ? CPU_SEVERAL : use->first_cpu + (uint64_t)__builtin_ctzll(use->cpus) + 1;
}

/* Every CPU has an idle task with tid 0, and a recording may have no tids at all. */
static bool is_nameless(const struct actor *actor)
{
    return actor->tid == 0 || actor->tid == UINT32_MAX;
}

static bool has_one_thread(const struct instance *instance)
{
    const struct use *first = instance->sites[0].uses;
    const struct site_use *last_site = &instance->sites[instance->site_count - 1];
    const struct actor *actor = usage_actor(instance->usage, first);

    for (const struct use *use = first; use < last_site->uses + last_site->use_count; use++) {
        if (usage_actor(instance->usage, use)->tid != actor->tid) {
            return false;
        }
    }
    return !is_nameless(actor);
}

static bool add_toucher(struct row_set *touchers, const struct toucher *more)
{
    struct toucher *toucher = row_set_upsert(touchers, more);

    if (!toucher) {
        return false;
    }
    toucher->first_ns =
        toucher->samples ? min_u64(toucher->first_ns, more->first_ns) : more->first_ns;
    toucher->last_ns = max_u64(toucher->last_ns, more->last_ns);
    toucher->cpu = cpu_union(toucher->cpu, more->cpu);
    toucher->samples += more->samples;
    toucher->writes += more->writes;
    toucher->contended += more->contended;
    toucher->leads_to_write |= more->leads_to_write;
    return true;
}

static uint64_t share_of(uint64_t total, uint64_t parts, uint64_t part)
{
    return total / parts + (part < total % parts);
}

/* A use does not say how its samples fell on its CPUs, so they are dealt out evenly. */
static bool add_by_cpu(struct row_set *touchers, const struct use *use, const struct toucher *whole)
{
    uint64_t parts = (uint64_t)__builtin_popcountll(use->cpus);
    uint64_t part = 0;

    for (uint64_t cpus = use->cpus; cpus; cpus &= cpus - 1, part++) {
        struct toucher toucher = *whole;

        toucher.cpu = use->first_cpu + (uint64_t)__builtin_ctzll(cpus) + 1;
        toucher.thread |= toucher.cpu << 32;
        toucher.samples = share_of(whole->samples, parts, part);
        toucher.writes = share_of(whole->writes, parts, part);
        toucher.contended = share_of(whole->contended, parts, part);
        if (!add_toucher(touchers, &toucher)) {
            return false;
        }
    }
    return true;
}

static bool add_site(const struct instance *instance, const struct site_use *site,
                     const struct memory_operand *operand, bool leads_to_write,
                     struct row_set *touchers)
{
    for (size_t i = 0; i < site->use_count; i++) {
        const struct use *use = &site->uses[i];
        const struct actor *actor = usage_actor(instance->usage, use);
        struct toucher toucher = {
            .thread = actor->tid,
            .offset = use->offset,
            .width_bytes = operand->width_bytes,
            .cpu = only_cpu(use),
            .samples = use->samples,
            .writes = use_writes(use, operand),
            .contended = access_counts_contended(&use->counts) + use->stalls,
            .first_ns = use->first_ns,
            .last_ns = use->last_ns,
            .leads_to_write = leads_to_write,
        };

        if (!(is_nameless(actor) && use->cpus ? add_by_cpu(touchers, use, &toucher)
                                              : add_toucher(touchers, &toucher))) {
            return false;
        }
    }
    return true;
}

static bool is_written_by(const struct site_use *site)
{
    for (size_t i = 0; i < site->use_count; i++) {
        if (site->uses[i].writes) {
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

/* See toucher.leads_to_write. Only the busiest sites are looked at, to keep this linear. */
static bool find_write_after(const struct instance *instance, const struct site_use *site,
                             bool *found, struct error *error)
{
    const struct code *code = usage_code(instance->usage, site->earliest, error);

    if (!code) {
        return false;
    }
    struct location reader = code->location;
    for (size_t rank = 0; rank < min_u64(instance->site_count, BUSIEST_SITES); rank++) {
        const struct site_use *other = instance_ranked_site(instance, rank);

        if (!is_written_by(other)) {
            continue;
        }
        if (other->uses->offset == site->uses->offset) {
            *found = false;
            return true;
        }
        code = usage_code(instance->usage, other->earliest, error);
        if (!code) {
            return false;
        }
        *found |= in_one_function(&reader, &code->location);
    }
    return true;
}

static int compare_by_samples(const void *left, const void *right)
{
    const struct toucher *a = left;
    const struct toucher *b = right;

    return a->samples != b->samples ? compare_u64(b->samples, a->samples)
                                    : memcmp(a, b, sizeof(*a));
}

static uint64_t count_threads(const struct row_set *touchers)
{
    const struct toucher *sorted = (const struct toucher *)touchers->words;
    uint64_t count = 0;

    for (size_t i = 0; i < touchers->count; i++) {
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

bool instance_judge(struct instance *instance, struct row_set *touchers, struct error *error)
{
    /* Widths only matter between threads, and decoding instructions is the dearest step here. */
    bool alone = has_one_thread(instance);

    if (touchers->row_words == 0) {
        *touchers = ROW_SET_OF(struct toucher, cpu);
    }
    row_set_clear(touchers);
    for (size_t i = 0; i < instance->site_count; i++) {
        const struct site_use *site = &instance->sites[i];
        struct memory_operand operand = {0};
        bool leads_to_write = false;

        if (!alone && !usage_operand(instance->usage, site->earliest, &operand, error)) {
            return false;
        }
        if (!alone && site->contended &&
            !find_write_after(instance, site, &leads_to_write, error)) {
            return false;
        }
        if (!add_site(instance, site, &operand, leads_to_write, touchers)) {
            return failure_memory(error);
        }
    }
    if (!row_set_sort(touchers, 0, touchers->count, NULL)) {
        return failure_memory(error);
    }
    instance->thread_count = count_threads(touchers);
    if (touchers->count > TOUCHER_LIMIT) {
        qsort(touchers->words, touchers->count, sizeof(struct toucher), compare_by_samples);
        touchers->count = TOUCHER_LIMIT;
        if (!row_set_sort(touchers, 0, touchers->count, NULL)) {
            return failure_memory(error);
        }
    }
    if (usage_is_inferred(instance->usage)) {
        instance->judgement =
            judge_stalls((const struct toucher *)touchers->words, touchers->count);
        return true;
    }
    return judge_line((const struct toucher *)touchers->words, touchers->count,
                      is_read_only(instance), &instance->judgement, error);
}
