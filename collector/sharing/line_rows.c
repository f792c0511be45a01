#include "collector/sharing/line_rows.h"

#include <assert.h>

#include "collector/judge/judge.h"
#include "collector/sharing/line_services.h"
#include "collector/sharing/pareto.h"

/* How many sites of an instance keep their code address in a merged profile. */
enum {
    NAMED_WHEN_SHARED = 128,
    NAMED_WHEN_BUSY = 16,
    NAMED_WHEN_UNCLEAR = 4,
    NAMED_WHEN_ALONE = 2,
    /* A line is busy if this many of its samples, and one in this many, are contended. */
    BUSY_SAMPLES = 16,
};

static uint64_t contention_of(const struct extent *extent)
{
    return extent->counts.contended + extent->stalls;
}

/* Most contended lines are private data that a single load found in another cache. */
static size_t named_site_limit(const struct instance *instance)
{
    uint64_t contended = contention_of(instance->extent);

    /* A pooled line has few samples, but its instructions are known to matter. */
    if (instance_is_shared(instance) ||
        (block_sums_are_inferred(instance->sums) && instance->judgement != JUDGED_TOO_FEW)) {
        return NAMED_WHEN_SHARED;
    }
    if (contended >= BUSY_SAMPLES && contended >= instance->extent->counts.records / BUSY_SAMPLES) {
        return NAMED_WHEN_BUSY;
    }
    return instance->thread_count > 1 ? NAMED_WHEN_UNCLEAR : NAMED_WHEN_ALONE;
}

static void find_sites(struct instance *instance)
{
    const struct block_sums *sums = instance->sums;

    for (size_t i = 0; i < sums->sites.count; i++) {
        const struct site_sum *site = &sums->sites.items[i];

        if (site->offset - instance->start < instance->bytes) {
            instance->sites = instance->site_count ? instance->sites : site;
            instance->site_count++;
        }
    }
}

static bool examine(struct instance *instance, struct line_writer *writer, struct line_row *line,
                    struct error *error)
{
    find_sites(instance);
    assert(instance->site_count > 0);
    instance->ranked = block_sums_rank_sites(instance->sums, instance->sites, instance->site_count);
    if (!instance->ranked) {
        return failure_memory(error);
    }
    if (!instance_locate(instance, error) || !instance_judge(instance, &writer->by_offset, error)) {
        return false;
    }
    instance->named_count = min_u64(instance->site_count, named_site_limit(instance));
    return instance_identify(instance, writer->objects, line, error);
}

static bool add_line(struct instance *instance, struct line_row *line, struct error *error)
{
    const struct extent *extent = instance->extent;

    line->evidence =
        block_sums_are_inferred(instance->sums) ? EVIDENCE_INFERRED : EVIDENCE_MEASURED;
    line->kernel = block_sums_mode(instance->sums) == PERF_RECORD_MISC_KERNEL;
    line->service = instance->sums->service;
    line->address = instance->address;
    line->line_bytes = instance->bytes;
    line->instances = 1;
    line->most_threads = instance->thread_count;
    line->stalls = extent->stalls;
    line->counts = extent->counts;
    line->judged.instances[instance->judgement] = 1;
    line->judged.contended[instance->judgement] = contention_of(extent);
    return profile_add_row(instance->worker->profile, instance_table(instance, TABLE_LINES), line,
                           &instance->line, error);
}

static bool add_costs(const struct instance *instance, const char *host, struct error *error)
{
    struct profile *profile = instance->worker->profile;
    const struct row_set *rows = &instance->sums->contention;
    struct line_host_row cost = {.line = instance->line};
    bool added = profile_add_text(profile, host, &cost.host, error);

    for (size_t i = 0; added && i < rows->count; i++) {
        const struct contention_sum *row = row_set_at(rows, i);
        struct latency_row latency = {instance->line, row->bucket, row->samples};

        if (instance->span == SPAN_SINGLE && row->half != instance->half) {
            continue;
        }
        cost.sampler = row->sampler;
        cost.contended = row->samples;
        cost.cost = row->cost;
        added = (!instance_wants(instance, TABLE_LINE_HOSTS) ||
                 profile_add_row(profile, instance_table(instance, TABLE_LINE_HOSTS), &cost, NULL,
                                 error)) &&
                (!instance_wants(instance, TABLE_LINE_LATENCIES) || row->bucket == 0 ||
                 profile_add_row(profile, instance_table(instance, TABLE_LINE_LATENCIES), &latency,
                                 NULL, error));
    }
    return added && (!instance_wants(instance, TABLE_LINE_SERVICES) ||
                     line_services_add_costs(instance, error));
}

static bool add_instance(const struct instance *instance, struct error *error)
{
    const struct block_sums *sums = instance->sums;
    const struct extent *extent = instance->extent;
    const struct kept_sample *first = extent->first;
    struct instance_row row = {
        .recording = THIS_RECORDING,
        .block = sums->block_number,
        .half = instance->half,
        .line = instance->line,
        .address = instance->address,
        .judgement = instance->judgement,
        .stalls = extent->stalls,
        .physical_changes = extent->physical_changes,
        .memory_nodes = extent->memory_nodes,
        .counts = extent->counts,
    };
    struct code *code =
        code_at(instance->worker, block_sums_mode(sums),
                gathered_actor_of(sums->gathered, first)->space, first->ip, first->time_ns, error);

    if (!code || !code_need_runtime_site(instance->worker, code, first->ip, error)) {
        return false;
    }
    row.first_site = code->details->runtime_site;

    /* Each instance comes by once, so there is nothing to look up. */
    struct instance_row *added = row_set_append(
        &instance->worker->profile->tables[instance_table(instance, TABLE_INSTANCES)], 1);
    if (!added) {
        return failure_memory(error);
    }
    *added = row;
    return true;
}

static bool add_details(struct instance *instance, struct line_writer *writer, struct error *error)
{
    instance->naming.line = instance->line;
    return (!instance_wants(instance, TABLE_ACCESSES) || instance_add_accesses(instance, error)) &&
           (!instance_wants(instance, TABLE_MEMBERS) ||
            line_naming_add_members(&instance->naming, error)) &&
           (!instance_wants(instance, TABLE_CONFLICTS) ||
            conflicts_add(&writer->conflicts, instance, &writer->by_offset, error)) &&
           (!instance_wants(instance, TABLE_PAIRS) || block_sums_are_inferred(instance->sums) ||
            instance_add_pairs(instance, error));
}

/* `part` is a half of the block, or WHOLE_BLOCK. */
static bool add_part(struct line_writer *writer, struct block_sums *sums, uint64_t part,
                     struct error *error)
{
    const struct collection *collection = sums->worker->collection;
    enum line_span span = part == WHOLE_BLOCK ? SPAN_DOUBLE : SPAN_SINGLE;
    const struct extent *extent = &sums->extents[part];

    if (!collection->wants_span[span] || !extent->first || contention_of(extent) == 0) {
        return true;
    }
    uint64_t line_bytes = collection->info->line_bytes;
    uint64_t bytes = span == SPAN_DOUBLE ? 2 * line_bytes : line_bytes;
    struct instance instance = {
        .sums = sums,
        .worker = sums->worker,
        .span = span,
        .half = part % WHOLE_BLOCK,
        .extent = extent,
        .start = part % WHOLE_BLOCK * line_bytes,
        .bytes = bytes,
        .address = extent->first->address & ~(bytes - 1),
        .names = &writer->scratch,
    };
    struct line_row line = {.kind = LINE_CODE};

    return examine(&instance, writer, &line, error) && add_line(&instance, &line, error) &&
           add_costs(&instance, writer->host, error) && add_details(&instance, writer, error) &&
           (!instance_wants(&instance, TABLE_INSTANCES) || add_instance(&instance, error));
}

bool line_writer_add_block(struct line_writer *writer, struct block_sums *sums, struct error *error)
{
    bool wants_pareto = profile_has(sums->worker->profile, TABLE_INSTANCE_ACCESSES) &&
                        !block_sums_are_inferred(sums);

    arena_release(&writer->scratch);
    if (!line_services_find_key(sums, error)) {
        return false;
    }
    for (uint64_t part = 0; part <= WHOLE_BLOCK; part++) {
        if (!add_part(writer, sums, part, error)) {
            return false;
        }
    }
    return !wants_pareto || pareto_add_block(sums, &writer->scratch, error);
}

void line_writer_init(struct line_writer *writer, struct profile *profile, const char *host)
{
    *writer =
        (struct line_writer){.host = host, .by_offset = ROW_SET_OF(struct thread_offset_sum, cpu)};
    conflict_writer_init(&writer->conflicts, profile);
}

void line_writer_release(struct line_writer *writer)
{
    row_set_release(&writer->by_offset);
    conflict_writer_release(&writer->conflicts);
    arena_release(&writer->scratch);
}
